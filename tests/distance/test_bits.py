import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import fastclust as fc
from tests.distance.inputs import BOOLEAN, DTYPES, by_scipy, layouts, peak_bytes, somewhere, values
from tests.hierarchy.strategies import examples, seeds
from tests.machines import everywhere

WIDTHS = [0, 1, 7, 8, 31, 32, 33, 63, 64, 65, 511, 512, 513, 1100]
BITS = np.random.default_rng(0).random((9, 45)) < 0.5


@pytest.mark.parametrize("dtype", DTYPES)
@examples(15)
@given(seeds, st.sampled_from([0, 1, 31, 33]), st.sampled_from(WIDTHS), layouts, st.data())
def test_words_hold_the_non_zero_values(dtype, rng, n, width, layout, data):
    X = layout(values(rng, (n, width), dtype) * values(rng, (n, width), "?"))
    padded = np.pad(X != 0, [(0, 0), (0, -width % 32)])
    words = somewhere(data, lambda: fc.pack_bits(X).words)
    assert_array_equal(words.view(np.uint8), np.packbits(padded, axis=1, bitorder="little"))
    assert_array_equal(fc.pack_bits(X).unpack(), X != 0, strict=True)


def test_many_tasks():
    X = np.random.default_rng(0).random((20_000, 40)) < 0.5
    assert_array_equal(everywhere(lambda: fc.pack_bits(X).unpack()), X)


@pytest.mark.parametrize("bitorder", ["big", "little"])
@pytest.mark.parametrize("width", WIDTHS)
def test_from_bytes_ignores_junk_in_the_padding(bitorder, width):
    X = np.random.default_rng(width).random((33, width)) < 0.5
    packed = np.packbits(np.pad(X, [(0, 0), (0, 40)], constant_values=True), 1, bitorder)
    before = packed.copy()
    bits = fc.PackedBits.from_bytes(np.asfortranarray(packed), width, bitorder)
    assert_array_equal(bits.words, fc.pack_bits(X).words)
    for metric in BOOLEAN:
        found = fc.pdist(fc.PackedBits.from_bytes(packed, width, bitorder), metric)
        assert_array_equal(found, by_scipy(metric, X))
    assert_array_equal(packed, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((2, 2), int), 8), "uint8"),
        ((np.zeros(2, np.uint8), 8), "2-dimensional"),
        ((np.zeros((2, 2), np.uint8), 17), "n_bits"),
        ((np.zeros((2, 2), np.uint8), -1), "n_bits"),
        ((np.zeros((2, 2), np.uint8), 8, "middle"), "bitorder"),
    ],
)
def test_from_bytes_names_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        fc.PackedBits.from_bytes(*arguments)


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_stored_zeros_and_repeated_entries_count_as_in_the_dense_form(index):
    data = np.array([0.0, 2, -2, 1, 1, np.nan, 1])
    indices, indptr = np.array([0, 40, 40, 3, 3, 1, 0], index), np.array([0, 3, 5, 7], index)
    X = sparse.csr_array((data, indices, indptr), shape=(3, 41))
    assert_array_equal(fc.pack_bits(X).unpack(), X.toarray() != 0)
    assert_array_equal(fc.pdist(X, "hamming"), by_scipy("hamming", X.toarray()))
    assert X.indices.tolist() == [0, 40, 40, 3, 3, 1, 0]


def test_sparse_input_is_never_made_dense():
    X = sparse.eye_array(200, 100_000, format="csr")
    assert peak_bytes(lambda: fc.pdist(X, "jaccard")) < 200 * 100_000 / 4


def test_a_corrupt_sparse_matrix_is_refused():
    X = sparse.csr_array(np.eye(3))
    X.indices[1] = 99
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        fc.pack_bits(X)


@pytest.mark.parametrize(
    "rows", [3, -1, slice(None, None, -2), slice(0), [4, 4, 0], BITS[:, 0], np.s_[2:5, :]]
)
def test_indexing_selects_rows(rows):
    assert_array_equal(fc.pack_bits(BITS)[rows].unpack(), np.atleast_2d(BITS[rows]), strict=True)


@pytest.mark.parametrize("key", [9, np.s_[:, 3], np.s_[:, :3], np.s_[..., 0], np.s_[:, [0, 1]]])
def test_columns_and_missing_rows_cannot_be_indexed(key):
    with pytest.raises(IndexError):
        fc.pack_bits(BITS)[key]


def test_it_describes_itself_and_is_read_only():
    bits = fc.pack_bits(BITS)
    assert (bits.shape, len(bits), bits.nbytes) == ((9, 45), 9, 72)
    assert repr(bits) == "<PackedBits: 9 rows of 45 bits>"
    assert fc.pack_bits(bits) is bits
    assert_array_equal(np.asarray(bits), BITS, strict=True)
    with pytest.raises(ValueError, match="read-only"):
        bits.words[0] = 0


@pytest.mark.parametrize("X", [BITS, BITS[:0], BITS[:, :0]])
def test_pickles_and_copies(X):
    for again in (pickle.loads(pickle.dumps(fc.pack_bits(X))), copy.deepcopy(fc.pack_bits(X))):
        assert_array_equal(again.unpack(), X, strict=True)
