"""The commands that only read: info and get."""

import json
from collections.abc import Iterator
from typing import Any

import click

from twodelta._api.verify import describe, plans_at
from twodelta._cli import arguments, terminal

_LONGEST_VALUE = 200


@click.command()
@click.argument("file", callback=arguments.file_to_read)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@arguments.recover_option
def info(file: str, as_json: bool, recover: bool) -> None:
    """Describe a .ben, .xben, .bendl or .tda, and where its samples came from."""
    with terminal.progress_bar():
        summary, size, meaning = describe(arguments.source_of(file), recover=recover)
    if as_json:
        found = {key: each for key, each in vars(summary).items() if each is not None}
        click.echo(json.dumps(found | {"n_bytes": size} | meaning))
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
        "checkpoint": f"after {meaning['checkpoint']} samples" if "checkpoint" in meaning else None,
    }
    for name, value in rows.items():
        if value is not None:
            click.echo(f"{name + ':':<10} {terminal.printable(str(value))}")
    for line in _history_of(meaning.get("runs", []), summary.n_samples):
        click.echo(terminal.printable(line))


def _history_of(runs: list[dict[str, Any]], n_samples: int) -> Iterator[str]:
    stops = [*(min(run["start"], n_samples) for run in runs[1:]), n_samples]
    for index, (run, stop) in enumerate(zip(runs, stops, strict=False)):
        start, source = run["start"], run.get("source")
        samples = f"samples {start} to {stop - 1}" if stop > start else "no samples"
        yield f"{f'run {index}:':<11}{samples}" + (f", from {source}" if source else "")
        if run.get("metadata") is not None:
            yield f"  metadata {_brief(json.dumps(run['metadata']))}"
        for event in run.get("history", ()):
            yield f"  {_describe(event)}"


def _describe(event: dict[str, Any]) -> str:
    if "select" in event:
        text = f"kept its samples {_brief(str(event['select']))}"
        options = [f"{name} {event[name]}" for name in ("burn_in", "thin") if name in event]
        if "of" in event:
            return f"{text}, out of several runs and in mixed order"
        return f"{text} ({', '.join(options)})" if options else text
    if "relabel" in event:
        return f"relabelled by {event['relabel']}"
    if "onto" in event:
        text = f"moved from {event.get('from')} nodes to {event['onto']} by {event.get('by')}"
        if "majority" not in event:
            return text
        moved = f"which moved {event.get('moved')}"
        return f"{text}; {event.get('split')} split units went by {event['majority']}, {moved}"
    if "unfinished" in event:
        return "copied from a file that was not finished"
    if "doubt" in event:
        return f"saved from a damaged file: {_brief(str(event['doubt']))}"
    if "accepted" in event:
        return f"saved from a damaged file, and accepted: {_brief(str(event['accepted']))}"
    if "resume" in event:
        text = f"resumed at its sample {event['resume']}"
        if event.get("metadata") is None:
            return text
        return f"{text}, with metadata {_brief(json.dumps(event['metadata']))}"
    return _brief(json.dumps(event))


def _brief(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}... (see --json)"


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("file", callback=arguments.file_to_read)
@click.argument("samples", nargs=-1, required=True)
@arguments.recover_option
def get(file: str, samples: tuple[str, ...], recover: bool) -> None:
    """Print plans, one JSON list a line.

    SAMPLES are indices from 0, such as 7 or -1, or slices such as 1000::100.
    """
    selections = list(map(arguments.parse_selection, samples))
    for plan in plans_at(arguments.source_of(file), selections, recover=recover):
        click.echo(json.dumps(plan.tolist(), separators=(",", ":")))
