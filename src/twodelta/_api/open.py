"""twodelta.open."""

from collections.abc import Mapping, Sequence
from typing import Literal, overload

from twodelta._api.reader import Reader
from twodelta._api.writer import Writer
from twodelta._io import PathOrFile
from twodelta._runtime.options import advising_own_options
from twodelta.errors import OptionError


@overload
def open(
    file: PathOrFile,
    mode: Literal["r", "rb"] = "r",
    *,
    recover: bool = False,
    threads: int | None = None,
) -> Reader: ...


@overload
def open(
    file: PathOrFile,
    mode: Literal["w", "x", "a", "wb", "xb", "ab"],
    *,
    container: str | None = None,
    recover: bool = False,
    rewind: bool = False,
    variant: str | None = None,
    checkpoint_every: int | None = None,
    level: int | None = None,
    threads: int | None = None,
    stream: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    metadata: object = None,
    assets: Mapping[str, bytes] | None = None,
    references: Mapping[str, object] | None = None,
    shapes: object = None,
    crs: object = None,
    unassigned: int | None = None,
) -> Writer: ...


@advising_own_options
def open(
    file: PathOrFile,
    mode: str = "r",
    *,
    container: str | None = None,
    recover: bool = False,
    rewind: bool = False,
    variant: str | None = None,
    checkpoint_every: int | None = None,
    level: int | None = None,
    threads: int | None = None,
    stream: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    metadata: object = None,
    assets: Mapping[str, bytes] | None = None,
    references: Mapping[str, object] | None = None,
    shapes: object = None,
    crs: object = None,
    unassigned: int | None = None,
) -> Reader | Writer:
    """Open a .ben, .xben, .bendl or .tda, and return a `Reader` or a `Writer`.

    - `file`: a path, a binary file object or a pipe. A file object stays open afterwards.
    - `mode`: "r" reads, and tells the container by its content. "w" replaces the file, "x" refuses
      to, and "a" continues it; the suffix picks the container.
    - `recover`: in mode "r" or "a", accept the whole frames of a torn file, or plans that `repair`
      left in doubt, with a warning instead of an error.
    - `threads`: how many blocks of an archive to decode or encode at once, or of xz to compress; 1
      by default.

    A writer's options:

    - `container`: "ben", "xben", "bendl" or "tda", in place of the suffix. A file object with no
      name gets "ben".
    - `rewind`: in mode "a", go on from the latest `Writer.checkpoint`, or from no samples if the
      run reached none. Later samples are saved as PATH.cut.

    For any container but an archive:

    - `variant`: "twodelta" (the default), "mkvchain" or "standard".
    - `checkpoint_every`: deltas between snapshots; by default 50,000 in a BEN stream, and no limit
      in an XBEN one. Fewer make a first lookup quicker and the file larger. It has nothing to do
      with `Writer.checkpoint`.
    - `level`: of an XBEN stream's xz, from 0 to 9 (the default).
    - `stream`: inside a bundle, "ben" (the default) or "xben".

    A bundle or an archive also stores:

    - `graph`: whatever `Graph.load` takes. An archive needs one. On a resume it is joined on id to
      the stored one, and bare plans are in its order.
    - `node_order`: that of bare plans: "file" for the graph's, or "sorted" by id. Unless it is
      stated, a first plan whose districts lie scattered is refused.
    - `key`: the graph's column with the ids of a dict, a Series or a Partition.
    - `metadata`: any JSON value. NumPy's numbers and arrays count as plain ones, and NaN is kept.
    - `assets`: a mapping from names to bytes.
    - `references`: plans to compare, by name. Each is a plan, a column of the graph, or a file of
      one plan.
    - `shapes`: a GeoDataFrame or a file of the nodes' shapes, which is joined to the graph on id.
    - `crs`: a projection to store the shapes in; or the system that they are in, if they name none.
    - `unassigned`: the label that means no district.
    """
    given = {name: value for name, value in locals().items() if value is not None}
    if mode in ("w", "x", "a", "wb", "xb", "ab"):
        given.update(file=file, mode=mode.removesuffix("b"))
        return Writer(**given)
    if mode not in ("r", "rb"):
        raise OptionError(f"mode must be 'r', 'w', 'x' or 'a', not {mode!r}.")
    if not rewind:
        given.pop("rewind", None)
    if others := given.keys() - {"file", "mode", "recover", "threads"}:
        raise TypeError(f"A reader has no option {min(others)!r}; the content tells all it needs.")
    return Reader(file, recover=recover, threads=threads)
