"""What a notebook shows of a table or a summary: its scores, and none of their statistics."""

from collections.abc import Mapping

from twodelta._io.notebook import html_table
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.summary import short


def overview_of(
    kind: str, data: ScoreData, n_samples: int, references: Mapping[str, ScoreData]
) -> str:
    """`data` may lack the rows."""
    rows = []
    for name, values in data.values.items():
        axes = ["region"] * (name in data.layout.regions) + ["district"] * data.has_districts(name)
        definition = data.provenance.scores.get(name, "")
        own = [
            short(each.score(name)[0].item()) if values.ndim == 1 else ""
            for each in references.values()
        ]
        rows.append([name, definition, " and ".join(axes) or "plan", *own])
    return html_table(
        rows,
        title=f"{kind} of {describe_size(data, n_samples)}",
        header=["Score", "Definition", "For each", *references],
        notes=["summary() gives the statistics of the samples."],
    )


def describe_size(data: ScoreData, n_samples: int) -> str:
    kind = "samples" if data.weights is None else "weighted samples"
    return f"{n_samples:,} {kind}, {len(data.layout.districts):,} districts"
