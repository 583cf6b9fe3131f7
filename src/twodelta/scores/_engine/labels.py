"""The labels that an engine follows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from twodelta._frames.memory import Labels


@dataclass(frozen=True)
class ScoredLabels:
    """Those of the districts, which get a column each, and the one that means no district."""

    districts: Labels
    unassigned: int | None
    names: list[Any] | None = None  # what label i stands for

    def tracked(self) -> Labels:
        """Unassigned nodes are followed as one more district, which is shown nowhere."""
        if self.unassigned is None:
            return self.districts
        return np.append(self.districts, np.uint16(self.unassigned))
