"""The file that a table's scores could be saved in, and whether they are that file's own."""

import os
from typing import NamedTuple

from twodelta._ensemble.saved_scores import mark_of
from twodelta._store.store import Store
from twodelta.errors import FormatError
from twodelta.scores._results.same_plans import checksum_in

_NOUNS = {"graph": "graph", "shapes": "set of shapes", "unassigned": "unassigned label"}


class Origin(NamedTuple):
    """`marks` stand for the file's graph, unassigned label, and shapes if they were measured. A
    table of release 1.1.0 has none. `foreign` is one of those that was given in their place."""

    path: str
    n_samples: int | None
    checksum: int | None
    marks: dict[str, int | None] | None = None
    foreign: str | None = None

    @classmethod
    def of(cls, store: Store, foreign: str | None, *, uses_shapes: bool) -> "Origin":
        contents, path = store.contents, store.location.path
        assert path is not None
        checksum = checksum_in(store) if contents.is_finalized else contents.checksum
        marks = {kind: mark_of(store, kind) for kind in _NOUNS if uses_shapes or kind != "shapes"}
        return cls(path, contents.n_samples, checksum, marks, foreign)

    def without_folders(self) -> "Origin":
        return self._replace(path=os.path.basename(self.path))

    def require_own(self) -> None:
        if self.foreign is not None:
            raise FormatError(
                f"These scores were computed with another {_NOUNS[self.foreign]} than {self.path} "
                "has, so they would be wrong as its columns.",
                remedy=f"Score it with its own, or first convert it to a file with this "
                f"{_NOUNS[self.foreign]}.",
            )

    def require_unchanged(self, store: Store) -> None:
        checksum = store.contents.old_checksum() if self.marks is None else checksum_in(store)
        remedy = "Score it again."
        if (self.n_samples, self.checksum) != (store.contents.n_samples, checksum):
            problem = f"The plans of {self.path} have changed since they were scored."
            raise FormatError(problem, remedy=remedy)
        for kind, mark in (self.marks or {}).items():
            if mark != mark_of(store, kind):
                problem = f"The {_NOUNS[kind]} of {self.path} has changed since it was scored."
                raise FormatError(problem, remedy=remedy)
