"""Plain Python functions become native kernels. Numba is imported by `native.py` alone, and only on demand."""
