import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

@disjoint_base
class Relabeller:
    def __call__(self, plans: NDArray[np.uint16]) -> NDArray[np.uint16]: ...

@disjoint_base
class FirstSeen(Relabeller): ...

@disjoint_base
class MatchLabels(Relabeller): ...
