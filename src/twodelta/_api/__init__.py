"""The public Reader and Graph, which other parts take as sources, and a writer's options."""
