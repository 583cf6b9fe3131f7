"""Scores once they are known: the table, its summaries, and files of it."""
