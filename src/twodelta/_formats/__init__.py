"""Every format that plans come in or go out in: each is one row of `table`."""
