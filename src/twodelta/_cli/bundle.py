"""The bundle commands."""

from pathlib import Path
from typing import Any

import click

from twodelta._api import bundling
from twodelta._cli import arguments, terminal
from twodelta._io import is_same_file


@click.group()
def bundle() -> None:
    """Make .bendl bundles; inspect and change the assets of those and of .tda archives."""


@bundle.command()
@click.argument("source", callback=arguments.file_to_read)
@click.argument("target")
@click.option("--graph", metavar="FILE", help="The dual graph: JSON, shapes or an R map.")
@click.option("--metadata", metavar="FILE", help="Any JSON.")
@click.option("--asset", "others", metavar="FILE", multiple=True, help="Another file to hold.")
@arguments.matching_options
@arguments.force_option
def create(
    source: str,
    target: str,
    graph: str | None,
    metadata: str | None,
    others: tuple[str, ...],
    force: bool,
    **options: Any,
) -> None:
    """Wrap SOURCE, a .ben or .xben, byte for byte in the new bundle TARGET."""
    named = [("graph.json", graph), ("metadata.json", metadata)]
    named += [(Path(path).name, path) for path in others]
    held = [(name, path) for name, path in named if path is not None]
    files = arguments.source_of(source), arguments.target_of(target)
    bundling.wrap(*files, held, arguments.reading_of(options), overwrite=force)


@bundle.command("list")
@click.argument("file", metavar="BUNDLE", callback=arguments.file_to_read)
def list_assets(file: str) -> None:
    """List the assets, with their stored sizes."""
    for asset in bundling.assets_in(arguments.source_of(file)):
        form = "xz" if asset.is_compressed else "-"
        click.echo(f"{asset.n_stored_bytes:>12}  {form:<2}  {terminal.printable(asset.name)}")


@bundle.command()
@click.argument("file", metavar="BUNDLE", callback=arguments.file_to_read)
@click.argument("name", required=False)
@click.option("--stream", is_flag=True, help="Take the .ben or .xben stream instead of an asset.")
@click.option("-o", "--output", default="-", metavar="FILE", help="Default: standard output.")
@arguments.drop_option
@arguments.force_option
def extract(
    file: str, name: str | None, stream: bool, output: str, drop: list[str] | None, force: bool
) -> None:
    """Write out the asset NAME. Its name never decides where."""
    if stream == (name is not None):
        raise click.UsageError("Give either an asset's NAME or --stream.")
    if "-" not in (file, output) and is_same_file(file, output):
        raise click.UsageError("The output would replace the bundle itself.")
    source, target = arguments.source_of(file), arguments.target_of(output)
    bundling.extract(source, name, target, overwrite=force, drop=drop)


@bundle.command()
@click.argument("file", metavar="BUNDLE", callback=arguments.file_to_read)
@click.argument("path", metavar="FILE", callback=arguments.file_to_read)
@click.option("--name", help="Default: the file's. graph.json and metadata.json are checked.")
@click.option("-f", "--force", is_flag=True, help="Replace an asset of that name.")
@arguments.matching_options
def add(file: str, path: str, name: str | None, force: bool, **options: Any) -> None:
    """Add FILE as an asset."""
    name = Path(path).name if name is None else name
    bundling.add(file, name, path, arguments.reading_of(options), overwrite=force)


@bundle.command()
@click.argument("file", metavar="BUNDLE", callback=arguments.file_to_read)
@click.argument("names", nargs=-1, required=True)
def remove(file: str, names: tuple[str, ...]) -> None:
    """Remove assets. Their bytes are gone from the file afterwards."""
    bundling.remove(file, names)
