"""The compiled modules. Their sources are in src_pyx."""

from importlib.util import find_spec

if find_spec(f"{__name__}.runtime") is None:
    raise ImportError(
        "fastclust's kernels are not built in this checkout. Run `pip install -e .` here, "
        "or leave this folder to use an installed fastclust."
    )
