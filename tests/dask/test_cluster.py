"""On real worker processes."""

import os
from importlib import import_module

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import wait
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust.dask import _partition
from tests.dask.conftest import WORKER_MEMORY
from tests.dask.test_kmeans import assert_same_fit, blobs
from tests.process.children import plain_malloc


def kept_blocks(client):
    return sum(client.run(lambda: len(import_module("fastclust.dask._partition")._kept)).values())


def after_each_pass(monkeypatch, action):
    assign, passes = _partition.RemotePartition.assign, []

    def watched(self, centers):
        passes.append(assign(self, centers))
        action(len(passes))
        return passes[-1]

    monkeypatch.setattr(_partition.RemotePartition, "assign", watched)


def test_fit_predict_transform_and_score(client):
    X, weights = blobs(3000, 5), np.arange(3000) % 3
    rows = da.from_array(X, (170, 5)).persist()
    persisted = da.from_array(weights, 700).persist()
    ours = fc.dask.KMeans(7, init=X[:7], max_iter=4).fit(rows, sample_weight=persisted)
    expected = fc.KMeans(7, init=X[:7], max_iter=4).fit(X, sample_weight=weights)
    assert_same_fit(ours, expected)
    assert_array_equal(ours.predict(rows).compute(), expected.labels_)
    assert_allclose(ours.transform(rows).compute(), expected.transform(X), rtol=1e-12)
    assert ours.score(rows) == pytest.approx(expected.score(X), rel=1e-12)


def test_bounds_last_for_the_fit_and_rows_stay_put(client, monkeypatch):
    rows = da.random.default_rng(0).random((400_000, 8), chunks=(100_000, 8)).persist()
    wait(rows)
    kept = []
    after_each_pass(monkeypatch, lambda _: kept.append(kept_blocks(client)))

    def sent():
        return client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)

    before = sum(sent().values())
    fc.dask.KMeans(5, max_iter=3, random_state=0).fit(rows)
    assert kept == [4, 4, 4]
    assert kept_blocks(client) == 0
    assert sum(sent().values()) - before < rows.nbytes / 100


def test_a_killed_worker_changes_nothing(client, monkeypatch):
    rows = da.random.default_rng(0).random((6000, 4), chunks=(1000, 4)).persist()
    wait(rows)
    model = fc.dask.KMeans(6, max_iter=8, tol=0, random_state=0)
    centers, inertia = model.fit(rows).cluster_centers_, model.inertia_
    labels = model.labels_.compute()
    pids = client.run(os.getpid)
    victim = next(worker for worker, keys in client.has_what().items() if keys)

    def kill(passes):
        if passes == 3:
            os.kill(pids[victim], 9)

    after_each_pass(monkeypatch, kill)
    model.fit(rows)
    assert victim not in client.nthreads()
    assert (model.n_iter_, model.inertia_) == (8, inertia)
    assert_array_equal(model.cluster_centers_, centers)
    assert_array_equal(model.labels_.compute(), labels)


@plain_malloc
def test_a_store_larger_than_the_workers_memory(client, tmp_path):
    tile, count = blobs(20_000, 128), 66
    assert count * tile.nbytes > 2 * WORKER_MEMORY
    np.save(tmp_path / "0.npy", tile)
    # Links make the store large without filling the disk. Each is read in full, not mapped.
    for i in range(1, count):
        os.link(tmp_path / "0.npy", tmp_path / f"{i}.npy")
    load = dask.delayed(np.load)
    blocks = [load(tmp_path / f"{i}.npy") for i in range(count)]
    rows = da.concatenate([da.from_delayed(block, tile.shape, tile.dtype) for block in blocks])
    pids = client.run(os.getpid)
    ours = fc.dask.KMeans(4, init=tile[:4], max_iter=2).fit(rows)
    expected = fc.KMeans(4, init=tile[:4], max_iter=2).fit(tile)
    assert_allclose(ours.cluster_centers_, expected.cluster_centers_, rtol=0, atol=1e-12)
    assert ours.inertia_ == pytest.approx(count * expected.inertia_, rel=1e-12)
    assert client.run(os.getpid) == pids


def test_nearest_outlives_the_persisted_input(client):
    X = np.random.default_rng(0).random((500, 70)) < 0.3
    rows = da.from_array(np.packbits(X, axis=1), (120, -1)).persist()
    found = fc.dask.nearest(fc.pack_bits(X[:9]), rows, k=4, metric="jaccard", n_bits=70)
    np.testing.assert_equal(found, fc.nearest(X[:9], X, k=4, metric="jaccard"))
    lazy = fc.dask.nearest(rows, k=4, metric="hamming", n_bits=70)
    del rows
    np.testing.assert_equal(dask.compute(*lazy), fc.nearest(X, k=4, metric="hamming"))
