"""The C headers that code an archive's blocks."""
