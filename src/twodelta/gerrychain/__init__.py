"""Record a GerryChain run, and get its Partitions back."""

from twodelta.gerrychain._recording import Recording, record
from twodelta.gerrychain._replaying import replay

__all__ = ["Recording", "record", "replay"]
