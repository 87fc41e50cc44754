"""Tuned kernels.

Arrays give arrays. Buffers and Textures give results that stay on the device: such calls do not
wait for it, and can be recorded in a graph.
"""

from pumice._core import box_blur, matmul, matmul_methods, reduce, scan, sort

__all__ = ["box_blur", "matmul", "matmul_methods", "reduce", "scan", "sort"]
