"""The public faces: open, Reader, Writer and Graph."""
