from itertools import pairwise

import pytest

import twodelta


@pytest.fixture
def file_of(tmp_path):
    def file_of(content, name="plans"):
        (path := tmp_path / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    return file_of


@pytest.fixture
def load(file_of):
    """The plans in some text or bytes, as lists. With no suffix, the content must tell all."""
    return lambda content, **options: twodelta.load(file_of(content), **options).tolist()


@pytest.fixture
def graph_of():
    """A path through the ids, with a column for each keyword."""

    def graph_of(ids, **columns):
        nodes = [{"id": id_} | {k: v[i] for k, v in columns.items()} for i, id_ in enumerate(ids)]
        links = [{"source": a, "target": b} for a, b in pairwise(ids)]
        return twodelta.Graph.load({"nodes": nodes, "links": links})

    return graph_of


@pytest.fixture
def bundled(file_of, tmp_path):
    """A reader of the bundle that some text converts to."""

    def bundled(content, **options):
        twodelta.convert(file_of(content), tmp_path / "out.bendl", overwrite=True, **options)
        return twodelta.open(tmp_path / "out.bendl")

    return bundled
