"""The commands that only read: info, get and verify."""

import dataclasses
import json
from collections.abc import Iterator

import click

from twodelta._api.reader import Reader
from twodelta._cli import terminal
from twodelta._frames.memory import Labels
from twodelta._io.location import seekable
from twodelta._pipeline.verify import Summary, examine


def _examined(reader: Reader, *, thorough: bool) -> Summary:
    with terminal.progress_through(reader._source) as tick:
        return examine(reader, thorough=thorough, tick=tick)


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@terminal.recover_option
def info(file: str, as_json: bool, recover: bool) -> None:
    """Describe a .ben, .xben or .bendl."""
    with Reader(terminal.source_of(file), recover=recover) as reader:
        summary = _examined(reader, thorough=False)
        size = reader._source.size
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(summary) | {"n_bytes": size}))
        return
    deltas = summary.n_frames - summary.n_snapshots
    rows = {
        "container": summary.container,
        "stream": summary.stream if summary.container == "bendl" else None,
        "variant": summary.variant,
        "samples": summary.n_samples,
        "nodes": summary.n_nodes,
        "frames": f"{summary.n_frames} (snapshots: {summary.n_snapshots}, deltas: {deltas})",
        "bytes": size,
        "checksum": "yes" if summary.checksummed else "none",
        "assets": ", ".join(summary.assets) or None,
    }
    for name, value in rows.items():
        if value is not None:
            click.echo(f"{name + ':':<11}{terminal.printable(str(value))}")


def _selected(reader: Reader, selection: int | slice) -> Iterator[Labels]:
    if isinstance(selection, int):
        yield reader[selection]
    else:
        yield from map(reader.__getitem__, range(len(reader))[selection])


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("file")
@click.argument("samples", nargs=-1, required=True)
@terminal.recover_option
def get(file: str, samples: tuple[str, ...], recover: bool) -> None:
    """Print plans, one JSON list a line.

    SAMPLES are indices from 0, such as 7 or -1, or slices such as 1000::100.
    """
    selections = [terminal.parse_selection(text) for text in samples]
    with Reader(seekable(terminal.source_of(file)), recover=recover) as reader:
        for selection in selections:
            for plan in _selected(reader, selection):
                click.echo(json.dumps(plan.tolist(), separators=(",", ":")))


@click.command()
@click.argument("files", nargs=-1, required=True)
def verify(files: tuple[str, ...]) -> None:
    """Check every frame, checksum and asset; stop at the first fault."""
    for file in files:
        with Reader(terminal.source_of(file)) as reader:
            summary = _examined(reader, thorough=True)
        covered = "checksums match" if summary.checksummed else "no checksum covers the plans"
        click.echo(
            f"{terminal.printable(file)}: OK, {summary.n_samples} samples of {summary.n_nodes} "
            f"nodes; {covered}"
        )
