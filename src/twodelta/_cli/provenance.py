"""Where a file's samples came from, as `twodelta info` tells it."""

import json
from collections.abc import Iterator

from twodelta._model.runs import Event, Run

_LONGEST_VALUE = 200


def lines_for(runs: list[Run], n_samples: int) -> Iterator[str]:
    stops = [*(min(run["start"], n_samples) for run in runs[1:]), n_samples]
    for index, (run, stop) in enumerate(zip(runs, stops, strict=False)):
        start, source = run["start"], run.get("source")
        samples = f"samples {start} to {stop - 1}" if stop > start else "no samples"
        yield f"{f'run {index}:':<11}{samples}" + (f", from {source}" if source else "")
        if run.get("metadata") is not None:
            yield f"  metadata {_brief(json.dumps(run['metadata']))}"
        for event in run.get("history", ()):
            yield f"  {_describe(event)}"


def _describe(event: Event) -> str:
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
    if "resume" in event:
        text = f"resumed at its sample {event['resume']}"
        if event.get("metadata") is None:
            return text
        return f"{text}, with metadata {_brief(json.dumps(event['metadata']))}"
    return _brief(json.dumps(event))


def _brief(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}... (see --json)"
