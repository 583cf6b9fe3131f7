"""The annotations of a file that is closed meanwhile, since a call may have thousands."""

from collections.abc import Callable, Collection
from typing import Any

from twodelta._model.annotations import Annotations
from twodelta._model.columns import Column
from twodelta._model.lazy import Lazy
from twodelta._model.shapes import NodeShapes
from twodelta._store.store import Bookmark


def without_file(
    own: Annotations, bookmark: Bookmark, needs: Collection[str], n_samples: int
) -> Annotations:
    """What is small, or is among the `needs`, is read now. The rest opens the file when used."""

    def later(get: Callable[..., Any], *arguments: str) -> Callable[[], Any]:
        def load() -> Any:
            with bookmark.open() as store:
                return get(store.annotations, *arguments)

        return load

    kinds, name = own.kinds(), own.source
    columns = {
        key: Column(later(_pieces_of, key), f"A column of {name}", is_float=column.is_float)
        for key, column in own.columns.items()
    }
    kept = Annotations(
        name,
        graph=own.graph,
        ids=own.ids,
        label_names=own.label_names,
        unassigned=own.unassigned,
        runs=own.runs,
        columns=columns,
        assets={key: Lazy(later(lambda again, key: again.assets[key], key)) for key in own.assets},
    )
    if "references" in needs:
        kept = kept.replace(references=own.references, reference_names=own.reference_names)
    elif "references" in kinds:
        kept = kept.replace(
            references=Lazy(later(lambda again: again.references)),
            reference_names=Lazy(later(lambda again: again.reference_names)),
        )
    if "weights" in needs:
        kept = kept.replace(weights=own.weights_for(n_samples))
    elif "weights" in kinds:
        weights = later(lambda again: list(again.weights.encoded()))
        kept = kept.replace(weights=Column(weights, f"The weights of {name}", is_float=True))
    if "shapes" in kinds:
        frame = later(lambda again: again.shapes.frame)
        stored = later(lambda again: again.shapes.stored)
        kept = kept.replace(shapes=NodeShapes(name, frame, read_stored=stored))
    return kept


def _pieces_of(annotations: Annotations, column: str) -> list[bytes | memoryview]:
    return list(annotations.columns[column].encoded())
