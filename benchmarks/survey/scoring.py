"""Scores, tables and figures."""

import pickle
from collections.abc import Iterator
from functools import partial

import dask.array  # noqa: F401  so that importing it is not timed
import geopandas
import numpy as np
import pandas
from matplotlib.figure import Figure

import twodelta
from survey.baselines import peer_reading, reading_shapes, tallying
from survey.scenes import Baseline, Job, Scene
from twodelta import plots, scores

OF_SHAPES = [
    scores.Reock(),
    scores.ConvexHull(),
    scores.ClippedConvexHull(),
    scores.BoundingBox(),
    scores.LengthWidth(),
    scores.PopulationPolygon("people"),
    scores.PolsbyPopper(from_shapes=True),
]


def _without_shapes(scene: Scene) -> list[scores.Score]:
    of_people = "Tally PopulationDeviation MaxDeviation DeviationRange"
    of_counties = "Splits MultiSplits Pieces ConnectedPieces Pairings DistrictsPerRegion"
    of_votes = (
        "VoteShare Seats EfficiencyGap MeanMedian PartisanBias PartisanGini Declination "
        "Disproportionality LopsidedWins Responsiveness"
    )
    of_elections = "TotalSeats CompetitiveDistricts PartyDistricts SwingDistricts"
    arguments = {
        "CutEdges Components Contiguous Area Perimeter PolsbyPopper Schwartzberg": [],
        of_people: ["people"],
        of_counties: ["COUNTY"],
        of_votes: ["D", "R"],
        of_elections: [[("D", "R"), ("R", "D")]],
        "Share DistrictsAbove": ["D", "people"],
        "Eguia": ["D", "R", "COUNTY", "people"],
        "Together": [list(scene.graph.ids[:2])],
        "OfTallies": [partial(np.max, axis=1), "people"],
        "OfPlans": [partial(np.max, axis=1)],
    }
    found = [
        getattr(scores, name)(*each) for key, each in arguments.items() for name in key.split()
    ]
    by_county = scores.TallyByRegion("COUNTY", "people", regions=[scene.graph["COUNTY"][0]])
    return [*found, by_county, scores.CoreRetention(scene.plans[0], "people")]


def each_score(scene: Scene) -> Iterator[Job]:
    """Beside one tally of plans that are already in memory, which is less than any of them does."""
    graph, by_hand = scene.graph, [tallying(scene, scene.n_plans)]
    for score in _without_shapes(scene):
        job = partial(twodelta.score, scene.chain, {"x": score}, graph=graph)
        yield Job(type(score).__name__, job, by_hand)
    held, baselines = scene.held(".ben"), [tallying(scene, len(scene.plans))]
    for score in OF_SHAPES if scene.shapes else []:
        job = partial(twodelta.score, held, {"x": score}, graph=graph, shapes=scene.shapes)
        yield Job(f"{type(score).__name__}, of shapes", job, [*baselines, reading_shapes(scene)])


def ensembles(scene: Scene) -> Iterator[Job]:
    graph, chain, wanted = scene.graph, scene.chain, {"people": scores.Tally("people")}
    by_hand, reading = [tallying(scene, scene.n_plans)], [peer_reading(scene, scene.n_plans)]
    for name, source, n_plans in [
        ("one plan", scene.plans[0], 1),
        ("an array", scene.plans, len(scene.plans)),
        ("a bundle", scene.bundle, scene.n_plans),
        ("an archive", scene.archive, scene.n_plans),
    ]:
        job = partial(twodelta.score, source, wanted, graph=graph)
        yield Job(f"score {name}", job, [tallying(scene, n_plans)])
    references = {f"plan {i}": plan for i, plan in enumerate(scene.plans[:10])}
    job = partial(twodelta.score, chain, wanted, graph=graph, references=references)
    yield Job("score with 10 references", job, by_hand)
    counted = scene.held(".bendl", columns={"step": np.arange(len(scene.plans))}, graph=graph)
    job = partial(twodelta.score, counted, {"step": scores.Column("step")}, graph=graph)
    yield Job("Column", job, [tallying(scene, len(scene.plans))])
    yield Job("summarize", lambda: scores.summarize(chain, wanted, graph=graph).summary(), by_hand)
    yield Job("count_distinct", partial(scores.count_distinct, chain), reading)
    yield Job("count_moves", partial(scores.count_moves, chain), reading)
    yield Job("co_occurrence", partial(scores.co_occurrence, chain, [0, 3]), reading)
    yield Job("dask_array", lambda: scores.dask_array(chain).max().compute(), reading)


def tables(scene: Scene) -> Iterator[Job]:
    table, saved = scene.table, scene.saved_table
    frame, cuts, shares = table.to_pandas(), table["cuts"], table["share"]
    frame_file = scene.made("frame.parquet", frame.to_parquet)
    describing = Baseline("pandas' describe", frame.describe)
    sorting = Baseline("np.sort of each plan", partial(np.sort, shares))
    copying = Baseline("pandas copies it", frame.copy)
    mask = cuts <= np.median(cuts)
    for name, work, *baselines in [
        ("summary", lambda table: table.summary(), describing),
        ("summary, diagnostics", lambda table: table.summary(diagnostics=True), describing),
        ("summary to Markdown", lambda table: table.summary().to_markdown(), describing),
        ("summary to LaTeX", lambda table: table.summary().to_latex(), describing),
        ("summary to CSV", lambda table: table.summary().to_csv(), describing),
        ("compare", lambda table: table.compare("share"), describing, sorting),
        ("comparisons", lambda table: table.comparisons(), describing, sorting),
        ("percentiles", lambda table: table.percentiles("share"), describing, sorting),
        ("ess", lambda table: table.ess("share"), describing),
        ("ranked", lambda table: table.ranked("share"), sorting),
        ("where", lambda table: table.where(mask), copying),
        ("assign", lambda table: table.assign(twice=lambda rows: 2 * rows["cuts"]), copying),
        ("to_pandas", lambda table: table.to_pandas(), copying),
        ("to_pandas, long", lambda table: table.to_pandas(long=True), Baseline("melt", frame.melt)),
    ]:
        # A table keeps the statistics that it has found, so each round needs a new one.
        job = partial(lambda work, text: work(pickle.loads(text)), work, pickle.dumps(table))
        yield Job(f"Table.{name}", job, list(dict.fromkeys([*baselines, copying])))
    halves = [scene.held(".ben")] * 2
    two_runs = twodelta.score(halves, {"share": scores.VoteShare("D", "R")}, graph=scene.graph)
    yield Job("Table.rhat", partial(two_runs.rhat, "share"), [describing])
    for suffix, save in (".csv", frame.to_csv), (".parquet", frame.to_parquet):
        saving = Baseline(f"pandas saves a {suffix}", partial(save, f"a{suffix}"))
        yield Job(f"Table.save a {suffix}", partial(table.save, f"a{suffix}"), [saving])
    loading = Baseline("pandas loads it", partial(pandas.read_parquet, frame_file))
    yield Job("Table.load", partial(scores.Table.load, saved), [loading])
    job = partial(scores.summarize, [saved])
    yield Job("summarize a saved table", lambda: job().summary(), [loading, describing])

    def save_columns() -> None:
        twodelta.convert(scene.bundle, "a.bendl")
        twodelta.score("a.bendl", {"x": scores.CutEdges()}, graph=scene.graph).save_columns("x")

    yield Job("copy, score and save_columns", save_columns, [tallying(scene, scene.n_plans)])


def drawing(name: str, draw) -> Baseline:
    def work() -> None:
        figure = Figure(layout="constrained")
        draw(figure.add_subplot())
        figure.savefig("a.png", dpi=200)

    return Baseline(name, work)


def figures(scene: Scene) -> Iterator[Job]:
    table = scene.table
    cuts, gaps, shares = table["cuts"], table["gap"], table["share"]
    for chart, names, name, draw in [
        (plots.histogram, ["cuts"], "hist", lambda ax: ax.hist(cuts)),
        (plots.trace, ["cuts"], "plot", lambda ax: ax.plot(cuts)),
        (plots.scatter, ["cuts", "gap"], "scatter", lambda ax: ax.scatter(cuts, gaps)),
        (plots.boxes, ["share"], "boxplot", lambda ax: ax.boxplot(np.sort(shares))),
        (plots.violins, ["share"], "violinplot", lambda ax: ax.violinplot(np.sort(shares))),
        (plots.seats_votes, ["share"], "boxplot", lambda ax: ax.boxplot(np.sort(shares))),
    ]:
        job = partial(chart, table, *names, save="a.png")
        yield Job(chart.__name__, job, [drawing(f"Matplotlib's {name}", draw)])
    if not scene.shapes:
        return
    plan, graph = scene.plans[0], scene.graph

    def districts() -> geopandas.GeoDataFrame:
        frame = geopandas.read_parquet(scene.shapes, columns=["id", "geometry"]).set_index("id")
        return frame.loc[list(graph.ids)].make_valid().to_frame("geometry").dissolve(plan)

    job = partial(scores.dissolve, plan, scene.shapes, graph=graph)
    yield Job("dissolve", job, [Baseline("GeoPandas dissolves", districts)])
    job = partial(plots.plan_map, plan, scene.shapes, graph=graph, save="a.png")
    yield Job("plan_map", job, [drawing("GeoPandas maps it", lambda ax: districts().plot(ax=ax))])
    job = partial(plots.node_map, "people", scene.shapes, graph=graph, save="a.png")
    by_hand = drawing("GeoPandas maps nodes", lambda ax: _nodes(scene).plot(ax=ax))
    yield Job("node_map", job, [by_hand])


def _nodes(scene: Scene) -> geopandas.GeoDataFrame:
    return geopandas.read_parquet(scene.shapes)
