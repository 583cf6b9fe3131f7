"""A stream as it was when it had only its first samples."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from twodelta._containers.ben import Extent
from twodelta._containers.encoding import BANNER_BYTES
from twodelta._containers.stream import Stream, StreamEnd
from twodelta._core import Frames, Parser


def first_frames(batches: Iterable[Frames], n_samples: int) -> Iterator[Frames]:
    """The last of them has its count lowered, if need be."""
    for batch in batches:
        if batch.n_samples >= n_samples:
            yield batch.first_samples(n_samples)
            return
        n_samples -= batch.n_samples
        yield batch


def ben_end_after(stream: Stream, extent: Extent, n_samples: int) -> StreamEnd:
    """Of a BEN stream that has more than that. Its last frame may have a higher count there."""
    variant, location = stream.variant, extent.location
    if n_samples == 0:
        return StreamEnd(extent.start + BANNER_BYTES, 0, 0, 0, variant)
    entry = stream.entry_point_before(n_samples - 1)
    n_nodes = stream.n_nodes if entry.sample else 0
    parser = Parser(variant.code, False, extent.damage.in_file, entry.offset, entry.sample, n_nodes)
    n_deltas = 0
    for chunk in location.chunks(entry.offset, extent.stop):
        frames: list[tuple[int, int, int, int]] = []
        parser.feed(chunk)
        parser.skim(0, frames)
        n_kept = bisect_left(frames, n_samples, key=lambda frame: frame[1])
        for offset, _, snapshot_offset, _ in frames[:n_kept]:
            n_deltas = 0 if offset == snapshot_offset else n_deltas + 1
        if parser.sample >= n_samples:
            break
    stop = frames[n_kept][0] if n_kept < len(frames) else parser.offset
    return StreamEnd(stop, n_samples, n_samples - frames[n_kept - 1][1], n_deltas, variant)
