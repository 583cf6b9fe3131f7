"""twodelta.open."""

from typing import Any, Literal, Unpack, overload

from twodelta._api.options import WriterOptions
from twodelta._api.reader import Reader
from twodelta._io import PathOrFile
from twodelta._options import OptionError
from twodelta._writer import Writer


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
    **options: Unpack[WriterOptions],
) -> Writer: ...


def open(
    file: PathOrFile, mode: str = "r", *, recover: bool = False, **options: Any
) -> Reader | Writer:
    """Open a .ben, .xben, .bendl or .tda: a path, a binary file object or a pipe.

    Mode "r" reads, telling the container by content. "w" writes, "x" writes a new file and "a"
    continues one; the suffix picks the container. With `recover`, a torn file gives its whole
    frames and a warning instead of TruncatedError. `threads` decode an archive's blocks ahead.

    A writer's options:
        variant: "twodelta" (the default), "mkvchain" or "standard".
        container: "ben", "xben", "bendl" or "tda", where there is no suffix to go by.
        checkpoint_every: deltas between snapshots; 50,000 in a BEN stream, none in an XBEN one.
        level, threads: for xz; 9 and 1. `threads` also encode an archive's blocks.
        stream: inside a bundle; "ben" (the default) or "xben".

    And for a bundle or an archive:
        graph, metadata, assets: stored with the plans. An archive needs a graph.
        references: plans to compare by name, each a plan, a graph column or a file.
        shapes: a GeoDataFrame or a file of the nodes' shapes, which is joined to the graph on id.
        crs: a projection to store them in; or the system that they are in, if they name none.
        unassigned: the label that means no district.
    """
    if mode in ("w", "x", "a", "wb", "xb", "ab"):
        return Writer(file, mode.removesuffix("b"), recover=recover, **options)
    if mode not in ("r", "rb"):
        raise OptionError(f"mode must be 'r', 'w', 'x' or 'a', not {mode!r}.")
    threads = options.pop("threads", None)
    if options:
        raise TypeError(f"A reader has no option {min(options)!r}; the content tells all it needs.")
    return Reader(file, recover=recover, threads=threads)
