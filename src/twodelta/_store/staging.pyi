from typing_extensions import disjoint_base

from twodelta._model.columns import ColumnBuilder

@disjoint_base
class ColumnStager:
    _active: dict[str, ColumnBuilder]
    _weights: ColumnBuilder | None
    _first_sample: int
    _sure_to_fit: int
