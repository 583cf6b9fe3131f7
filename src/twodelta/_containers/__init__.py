"""How frames and assets lie in files."""
