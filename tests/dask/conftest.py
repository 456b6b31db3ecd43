import os
from unittest import mock

import pytest

from tests.process.children import SANITIZED

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

WORKER_MEMORY = 650_000_000


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """Two worker processes on loopback. Starting them changes this process's environment."""
    with (
        mock.patch.dict(os.environ),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=None if SANITIZED else WORKER_MEMORY,
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client
