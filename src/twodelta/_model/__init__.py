"""What travels with plans: the annotations, and sets of samples."""
