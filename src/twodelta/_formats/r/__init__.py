"""R's files: plans and maps."""
