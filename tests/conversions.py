"""A source as a bundle holds it."""

import twodelta


def converted(source, path="out.bendl", **options):
    twodelta.convert(source, path, overwrite=True, **options)
    return twodelta.open(path)
