from fastclust._ext.kernels cimport Kernels

# The tile kernels of the tier in use.
cdef Kernels simd
