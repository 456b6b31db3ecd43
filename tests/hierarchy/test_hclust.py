import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import fastclust as fc
from tests.hierarchy.replay import R, check_tree
from tests.hierarchy.strategies import bits, examples, tied
from tests.machines import everywhere

LINES = Path(__file__).with_name("r_answers.jsonl").read_text().splitlines()
ANSWERS = [json.loads(line) for line in LINES]
METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "binary": "jaccard"}


def check_against_r(answer):
    X, metric, method = np.array(answer["X"]), METRICS[answer["metric"]], answer["method"]
    Z = everywhere(lambda: fc.hclust(X, method, metric))
    merge = np.array(answer["merge"])
    children = np.sort(np.where(merge < 0, -merge, len(X) + merge) - 1)
    np.testing.assert_array_equal(Z[:, :2], children)
    np.testing.assert_allclose(Z[:, 2], answer["height"], rtol=1e-9, atol=0)
    np.testing.assert_array_equal(fc.hclust(pdist(X, metric), method), Z)
    np.testing.assert_array_equal(fc.cutree(Z, answer["k"]).T, answer["by_k"])
    Z[:, 2] = answer["height"]
    if answer["h"]:
        np.testing.assert_array_equal(fc.cutree(Z, h=answer["h"][0]), answer["by_h"])
    else:
        with pytest.raises(ValueError, match="increasing"):
            fc.cutree(Z, h=1)


@pytest.mark.parametrize("method", R)
def test_equals_r_on_ties(method):
    answers = [answer for answer in ANSWERS if answer["method"] == method]
    assert len(answers) == 14
    for answer in answers:
        check_against_r(answer)


@examples(120)
@given(tied() | bits(), st.sampled_from(list(R)), st.sampled_from(list(METRICS.values())))
def test_every_merge_is_of_a_closest_pair(X, method, metric):
    check_tree(fc.hclust(X, method, metric), pdist(X, metric), R[method])


def test_the_default_is_complete():
    assert fc.hclust([[0], [1], [3]])[-1, 2] == 3


@pytest.mark.parametrize("method", ["ward", "weighted", "WARD.D", None])
def test_unknown_methods(method):
    with pytest.raises(ValueError, match="method"):
        fc.hclust([1.0], method)
