"""Inline Cython kernels and the SIMD headers behind them."""
