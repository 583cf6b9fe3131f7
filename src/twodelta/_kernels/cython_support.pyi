"""Cython writes this module, for the compiled ones to share. See setup.py."""
