import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

@disjoint_base
class Relabeller:
    def __call__(self, rows: NDArray[np.uint16]) -> None: ...

@disjoint_base
class FirstSeen(Relabeller): ...

@disjoint_base
class MatchLabels(Relabeller): ...
