"""Every threshold by which the Python layer chooses an algorithm.

The kernels' own are in src_pyx/runtime/tuning.pxd.
"""

# Below this width, setting up uint8 rows for integer products costs more than it saves.
BYTE_KERNEL_COLUMNS = 8
