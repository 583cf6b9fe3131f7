"""The districts command."""

from typing import IO, Any

import click

from twodelta._cli import arguments
from twodelta._cli.score_syntax import EPILOG, parse_score
from twodelta._cli.scoring import refuse_inputs
from twodelta._io.replace import write_whole
from twodelta.scores import dissolve
from twodelta.scores._results import replacing


@click.command(epilog=EPILOG)
@click.argument("source", callback=arguments.file_to_read)
@click.option("-o", "--output", metavar="FILE", required=True, help="A .geojson, .gpkg, .parquet.")
@arguments.sample_option
@click.option("-r", "--reference", metavar="PLAN", help="Or a stored reference, column or file.")
@click.option("-s", "--score", "chosen", metavar="[NAME=]SCORE", multiple=True, help="As below.")
@arguments.fill_option
@arguments.shapes_options
@arguments.reading_options
@arguments.force_option
def districts(output: str, force: bool, **options: Any) -> None:
    """Write one plan's districts as shapes, each with its scores."""
    from twodelta._shapes.files import form_of, write_shapes

    form = form_of(output)
    refuse_inputs(output, options)
    replacing.refuse_other_layers(output)
    named = arguments.by_name("scores", map(parse_score, options.pop("chosen")))
    plan = arguments.source_of(options.pop("source"))

    def write(file: IO[bytes]) -> None:
        write_shapes(dissolve(plan, scores=named, **options), file, form, "districts")

    write_whole(output, write, overwrite=force)
