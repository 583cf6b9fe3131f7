"""Resuming a bundle with a BEN stream: it is left unfinalized, and ends at its last whole frame."""

from dataclasses import replace

from twodelta._codecs import bare
from twodelta._codecs.bundle.layout import FrontDirectory, crc_of
from twodelta._codecs.bundle.reading import Bundle
from twodelta._codecs.bundle.salvage import loose_assets
from twodelta._codecs.bundle.writing import BundleFile, BundleWriter, NewBundle
from twodelta._codecs.encoding import Encoding
from twodelta._codecs.sinks import FileOutput
from twodelta._codecs.stored_annotations import assets_of
from twodelta._codecs.stream import StreamEnd
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations


def resume(
    destination: Destination,
    bundle: Bundle,
    end: StreamEnd,
    encoding: Encoding,
    annotations: Annotations,
) -> BundleWriter:
    location, start = bundle.location, bundle.extent.start
    added = assets_of(annotations)
    if not bundle.has_directory:
        added = loose_assets(location, start) | added
    # What a cut has left of the assets after the stream goes too.
    torn_stop = location.size if bundle.is_cut else bundle.extent.stop
    bare.save_torn_end(destination, location, end.offset, torn_stop or 0)

    count_offset = max(start, end.offset - 2)
    crc = crc_of(location.chunks(start, count_offset))
    last_count = location.read(count_offset, end.offset - count_offset)

    front = FrontDirectory.find(location, start)
    stays_as_it_lies = not added and bundle.header.stream_offset == start
    if stays_as_it_lies and front is not None and front.entries == bundle.entries:
        file = _unfinalized_in_place(destination, bundle, front, end)
    else:
        new = NewBundle({**bundle.assets, **added}.values(), bundle.header.unfinalized())
        file = BundleFile.rewritten(destination, new, location.chunks(start, end.offset))
    output = FileOutput(destination, crc, last_count)
    return BundleWriter(file, output, bare.resumed_sink(output, encoding, end))


def _unfinalized_in_place(
    destination: Destination, bundle: Bundle, front: FrontDirectory, end: StreamEnd
) -> BundleFile:
    """The header points to the front directory before the one at the end is cut off."""
    file = BundleFile(destination, bundle.header, bundle.entries.values())
    length = bundle.extent.start - front.offset
    file.set_header(replace(bundle.header, directory_offset=front.offset, directory_length=length))
    destination.cut_at(end.offset)
    file.set_header(file.header.unfinalized())
    return file
