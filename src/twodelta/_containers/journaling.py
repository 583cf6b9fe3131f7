"""Where an unfinished bundle or archive keeps its journal, and when it writes that anew.

Together these keep the file within a few times its finished size, and all the moves take linear
time.
"""

from twodelta._model.checkpoints import MAX_STATE_BYTES

_LEAST_GAP_BYTES = 1 << 12
_SLACK_BYTES = 1 << 16


def is_overgrown(n_bytes: int, n_first_bytes: int) -> bool:
    """Whether a journal's many small additions are worth putting together."""
    # Beside large columns, old checkpoints could otherwise add up to more than an asset may have.
    return n_bytes - n_first_bytes > min(n_first_bytes + _SLACK_BYTES, MAX_STATE_BYTES)


def place_for_journal(n_bytes: int, plans: range, taken: range) -> int:
    """Past the plans and a gap for them to grow into, and clear of the bytes that are still in use.

    It goes before those if there is room to spare, and the file can then be cut.
    """
    start = plans.stop + max(_LEAST_GAP_BYTES, len(plans) // 4, n_bytes)
    return start if start + n_bytes + _LEAST_GAP_BYTES <= taken.start else max(start, taken.stop)
