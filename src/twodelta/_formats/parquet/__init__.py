"""Plans as a Parquet table, with a row for each. docs/handing-over.md has the layout.

The columns say all that a score depends on, so that a copy by another program loses none of that.
The rest is a record in the file's metadata.
"""

REFERENCE, RUN, SAMPLE, WEIGHT, PLAN, IDS = "reference", "run", "sample", "weight", "plan", "ids"
FORMAT_VERSION = 1
