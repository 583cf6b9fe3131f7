"""Which samples of which sources are scored, and on what threads or cluster."""
