"""What `convert` can do to an ensemble without changing its partitions."""
