"""scores.dissolve: one plan's districts as shapes, with their scores."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from twodelta._ensemble.on_map import MappedPlan, plan_on_map
from twodelta._formats.options import ReadOptions
from twodelta._io import PathLike
from twodelta._io.inputs import refuse_inputs
from twodelta._io.replace import write_whole
from twodelta._runtime.options import advising_own_options, as_mapping
from twodelta.scores._engine.formulas import MeasureList, Score, Values
from twodelta.scores._engine.scorer import check_scores
from twodelta.scores._execution.mapped import measures_of, scores_of
from twodelta.scores._results.layout import distinct_columns
from twodelta.scores._results.replacing import require_districts


@advising_own_options
def dissolve(
    plan: object,
    shapes: object = None,
    *,
    scores: Mapping[str, Score] | None = None,
    fill: Mapping[str, object] | None = None,
    save: PathLike | None = None,
    sample: int | None = None,
    reference: object = None,
    crs: object = None,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
    recover: bool = False,
) -> Any:
    """Return one plan's districts as a GeoDataFrame, with a row for each.

    Its columns are the label as "district", any "name", the scores, and "geometry".

    - `plan`, `shapes`, `sample`, `reference`: as for `plots.plan_map`.
    - `scores`, `fill`: as for `score`. A score of the whole plan is the same in every row.
    - `crs`: a projection for the result, which otherwise keeps the shapes' own coordinates, and
      for the scores.
    - `save`: a .geojson, .gpkg or .parquet, where only another such result is replaced.

    The other options say how to read the plan, as for `twodelta.load`.
    """
    from twodelta._shapes import antimeridian, files, outlines, placing, projection, tiling

    form = None if save is None else files.form_of(save)
    if save is not None:
        refuse_inputs(save, [plan, shapes, reference, graph])
        require_districts(save)
    if scores:
        check_scores(scores)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover, crs=crs
    )
    mapped = plan_on_map(plan, shapes, reading, crs, sample, reference)
    columns: list[tuple[str, Any]] = [("district", mapped.districts.astype(np.int64))]
    if mapped.label_names:
        columns.append(("name", mapped.district_names()))
    tiles, chosen = tiling.tiled(mapped.map.shapes), projection.parse_crs(crs)
    measures = measures_of(
        mapped, as_mapping("fill", fill), crs, partial(placing.to_measure, tiles, chosen)
    )
    columns += _score_columns(mapped, scores or {}, measures)
    (measures.shapes_in_use() or tiles).warn_of_notes()
    placed = placing.in_chosen_projection(tiles, chosen)
    districts = mapped.dissolved(placed)
    if placed.frame.crs.is_geographic and mapped.map.shapes.frame.total_bounds[2] <= 180:
        districts = antimeridian.cut(districts)  # as the shapes were, before they were made to tile
    frame = outlines.frame_of(
        distinct_columns([*columns, ("geometry", districts)]), placed.frame.crs
    )
    if save is not None and form is not None:
        write = partial(files.write_shapes, frame, form=form, layer="districts")
        write_whole(save, write, overwrite=True)
    return frame


def _score_columns(
    mapped: MappedPlan, scores: Mapping[str, Score], measures: MeasureList
) -> list[tuple[str, Values]]:
    data = scores_of(mapped, scores, measures)
    return [
        (heading, np.broadcast_to(part[0], len(mapped.districts)).copy())
        for name, values in data.values.items()
        for heading, part in data.layout.by_region(name, values)
    ]
