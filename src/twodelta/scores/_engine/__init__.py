"""From frames to scores: what moved, the measures that it changes, and formulas over them."""
