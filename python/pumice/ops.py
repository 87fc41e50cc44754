"""Tuned kernels.

Arrays give arrays. Buffers and Textures give results that stay on the device: such calls do not
wait for it, and can be recorded in a graph.
"""

from pumice._core import box_blur, matmul, matmul_methods, reduce, scan, sort
from pumice._filters import convolve, gaussian_filter, median_filter

__all__ = [
    "box_blur",
    "convolve",
    "gaussian_filter",
    "matmul",
    "matmul_methods",
    "median_filter",
    "reduce",
    "scan",
    "sort",
]
