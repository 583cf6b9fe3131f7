"""Each byte layout, known in one place."""
