"""The named cases, in the order in which they are reported."""

from benchmarks.cases import distance, hierarchy, images, kmeans, quality

CASES = [*distance.CASES, *hierarchy.CASES, *kmeans.CASES, *quality.CASES, *images.CASES]
