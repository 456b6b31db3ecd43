# Records what R's hclust and cutree give on small tied inputs:
#     Rscript tests/hierarchy/ask_r.R > tests/hierarchy/r_answers.jsonl

methods <- c("ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid")
list_of <- function(values) paste0("[", paste(values, collapse = ","), "]")
numbers <- function(values) list_of(sprintf("%.17g", as.double(values)))
rows <- function(values) list_of(apply(values, 1, numbers))
columns <- function(values) rows(t(values))

ask <- function(n, d, levels, metric) {
  x <- matrix(sample(levels, n * d, replace = TRUE) - 1, n)
  k <- unique(pmin(c(2, 3, n %/% 2 + 1), n))
  for (method in methods) {
    tree <- hclust(dist(x, metric), method)
    h <- if (is.unsorted(tree$height)) NULL else tree$height[n %/% 2]
    by_h <- if (is.null(h)) NULL else cutree(tree, h = h)
    cat(sprintf(
      '{"method":"%s","metric":"%s","X":%s,"merge":%s,"height":%s,"k":%s,"by_k":%s,"h":%s,"by_h":%s}\n',
      method, metric, rows(x), rows(tree$merge), numbers(tree$height), numbers(k),
      columns(as.matrix(cutree(tree, k))), numbers(h), numbers(by_h)
    ))
  }
}

set.seed(1)
ask(2, 3, 4, "euclidean")
ask(6, 2, 1, "euclidean")
for (n in c(7, 16, 35)) {
  ask(n, 1, 12, "euclidean")
  ask(n, 2, 4, "euclidean")
  ask(n, 3, 3, "manhattan")
  ask(n, 6, 2, "binary")
}
