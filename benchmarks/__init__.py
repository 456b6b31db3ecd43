"""Times fastclust beside other libraries. Run ``python -m benchmarks --help``."""
