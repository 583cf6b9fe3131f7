"""The bundle commands."""

from pathlib import Path
from typing import Any

import click

from twodelta._api import bundling
from twodelta._cli import terminal, wildcards
from twodelta._cli.reading import matching_options, reading_of
from twodelta._io import PathLike, is_same_file
from twodelta._io.location import Location
from twodelta._io.replace import write_whole
from twodelta._model import assets
from twodelta._store.editing import editing, open_for_assets
from twodelta._store.store import Store


@click.group()
def bundle() -> None:
    """Make .bendl bundles; inspect and change the assets of those and of .tda archives."""


def _opened(file: str) -> Store:
    return open_for_assets(Location(terminal.source_of(file)))


@bundle.command()
@click.argument("source", callback=wildcards.expand_one)
@click.argument("target")
@click.option("--graph", metavar="FILE", help="The dual graph, as NetworkX JSON.")
@click.option("--metadata", metavar="FILE", help="Any JSON.")
@click.option("--asset", "others", metavar="FILE", multiple=True, help="Another file to hold.")
@matching_options
@terminal.force_option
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
    named = [(assets.GRAPH, graph), (assets.METADATA, metadata)]
    named += [(Path(path).name, path) for path in others]
    held: list[tuple[str, PathLike]] = [(name, path) for name, path in named if path is not None]
    files = terminal.source_of(source), terminal.target_of(target)
    bundling.wrap(*files, held, reading_of(options), overwrite=force)


@bundle.command("list")
@click.argument("file", metavar="BUNDLE", callback=wildcards.expand_one)
def list_assets(file: str) -> None:
    """List the assets, with their stored sizes."""
    with _opened(file) as store:
        for asset in store.contents.list_assets():
            form = "xz" if asset.is_compressed else "-"
            click.echo(f"{asset.n_stored_bytes:>12}  {form:<2}  {terminal.printable(asset.name)}")


@bundle.command()
@click.argument("file", metavar="BUNDLE", callback=wildcards.expand_one)
@click.argument("name", required=False)
@click.option("--stream", is_flag=True, help="Take the .ben or .xben stream instead of an asset.")
@click.option("-o", "--output", default="-", metavar="FILE", help="Default: standard output.")
@terminal.force_option
def extract(file: str, name: str | None, stream: bool, output: str, force: bool) -> None:
    """Write out the asset NAME. Its name never decides where."""
    if stream == (name is not None):
        raise click.UsageError("Give either an asset's NAME or --stream.")
    if "-" not in (file, output) and is_same_file(file, output):
        raise click.UsageError("The output would replace the bundle itself.")
    with _opened(file) as store:
        pieces = bundling.stream_of(store) if name is None else [bundling.content_of(store, name)]
        write_whole(terminal.target_of(output), lambda out: out.writelines(pieces), overwrite=force)


@bundle.command()
@click.argument("file", metavar="BUNDLE", callback=wildcards.expand_one)
@click.argument("path", metavar="FILE", callback=wildcards.expand_one)
@click.option("--name", help="Default: the file's. graph.json and metadata.json are checked.")
@click.option("-f", "--force", is_flag=True, help="Replace an asset of that name.")
@matching_options
def add(file: str, path: str, name: str | None, force: bool, **options: Any) -> None:
    """Add FILE as an asset."""
    name = Path(path).name if name is None else name
    bundling.add(file, name, path, reading_of(options), overwrite=force)


@bundle.command()
@click.argument("file", metavar="BUNDLE", callback=wildcards.expand_one)
@click.argument("names", nargs=-1, required=True)
def remove(file: str, names: tuple[str, ...]) -> None:
    """Remove assets. Their bytes are gone from the file afterwards."""
    with editing(file) as editor:
        editor.remove(names)
