from typing_extensions import disjoint_base

from twodelta.scores._engine.limbs import Limbs
from twodelta.scores._engine.measures import Measure

@disjoint_base
class Ledger(Measure):
    def __init__(self, n_nodes: int, n_districts: int, columns: list[Limbs]) -> None: ...

@disjoint_base
class WholeLedger(Ledger): ...
