"""How the numba kernels are compiled."""

import numba

# Reordered sums let loops use SIMD, and still repeat exactly. NaN must keep its meaning.
compiled = numba.njit(cache=True, fastmath={"reassoc", "contract", "arcp", "nsz", "afn"}, error_model="numpy")
