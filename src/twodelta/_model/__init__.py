"""What plans mean: the graph, the annotations, and selections of samples."""
