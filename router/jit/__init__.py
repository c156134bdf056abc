"""Compiling kernels. Every use of numba's private parts lies here."""
