"""Every format that plans come in or go out in: one file each, and one row of `table`."""
