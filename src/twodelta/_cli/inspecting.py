"""The commands that only read: info, get and verify."""

import dataclasses
import json
from collections.abc import Callable
from typing import Any

import click

from twodelta._api.verify import summary_of
from twodelta._cli import provenance, terminal, wildcards
from twodelta._io.location import seekable
from twodelta._matching.selection import Selection
from twodelta._model.annotations import Annotations
from twodelta._runtime.warn import warn
from twodelta._store.store import Store
from twodelta.errors import FormatError


@click.command()
@click.argument("file", callback=wildcards.expand_one)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@terminal.recover_option
def info(file: str, as_json: bool, recover: bool) -> None:
    """Describe a .ben, .xben, .bendl or .tda, and where its samples came from."""
    with Store.open(terminal.source_of(file), recover=recover) as store:
        with terminal.progress_bar():
            summary = summary_of(store, store.count_frames())
        size = store.location.size
        meaning = _meaning_of(store.annotations)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(summary) | {"n_bytes": size} | meaning))
        return
    deltas = summary.n_frames - summary.n_snapshots
    rows = {
        "container": summary.container,
        "stream": summary.stream if summary.stream != summary.container else None,
        "variant": summary.variant,
        "samples": summary.n_samples,
        "nodes": summary.n_nodes,
        "frames": f"{summary.n_frames} (snapshots: {summary.n_snapshots}, deltas: {deltas})",
        "bytes": size,
        "checksum": "yes" if summary.checksummed else "none",
        "assets": ", ".join(summary.assets) or None,
        "weights": "yes" if "weighted" in meaning else None,
        "unassigned": meaning.get("unassigned"),
        "references": ", ".join(meaning.get("references", ())) or None,
    }
    for name, value in rows.items():
        if value is not None:
            click.echo(f"{name + ':':<10} {terminal.printable(str(value))}")
    for line in provenance.lines_for(meaning.get("runs", []), summary.n_samples):
        click.echo(terminal.printable(line))


def _meaning_of(annotations: Annotations) -> dict[str, Any]:
    """Those parts that there are. A damaged one does not keep the rest from being shown."""
    readers: dict[str, Callable[[], object]] = {
        "weighted": lambda: annotations.weights is not None or None,
        "unassigned": lambda: annotations.unassigned,
        "references": lambda: list(annotations.references) or None,
        "runs": lambda: annotations.runs or None,
    }
    meaning = {}
    for name, read in readers.items():
        try:
            meaning[name] = read()
        except FormatError as error:
            warn(str(error))
    return {name: value for name, value in meaning.items() if value is not None}


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("file", callback=wildcards.expand_one)
@click.argument("samples", nargs=-1, required=True)
@terminal.recover_option
def get(file: str, samples: tuple[str, ...], recover: bool) -> None:
    """Print plans, one JSON list a line.

    SAMPLES are indices from 0, such as 7 or -1, or slices such as 1000::100.
    """
    selections = [Selection.parse(terminal.parse_selection(text)) for text in samples]
    with Store.open(seekable(terminal.source_of(file)), recover=recover) as store:
        for selection in selections:
            for plan in store.one_by_one(selection):
                click.echo(json.dumps(plan.tolist(), separators=(",", ":")))


@click.command()
@click.argument("files", nargs=-1, required=True, callback=wildcards.expand_all)
def verify(files: tuple[str, ...]) -> None:
    """Check every frame, checksum and asset; stop at the first fault."""
    for file in files:
        with (
            Store.open(terminal.source_of(file), is_strict=True) as store,
            terminal.progress_bar(),
        ):
            summary = summary_of(store, store.check())
        covered = "checksums match" if summary.checksummed else "no checksum covers the plans"
        click.echo(
            f"{terminal.printable(file)}: OK, {summary.n_samples} samples of {summary.n_nodes} "
            f"nodes; {covered}"
        )
