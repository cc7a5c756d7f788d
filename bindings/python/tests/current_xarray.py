"""Tests that need dask or DataTree, which Debian's xarray lacks. Pytest runs this file only when it is named."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import xarray
from test_xarray import CELLS, output, write_run  # noqa: F401 (output is a fixture)

import sheaf


@pytest.mark.filterwarnings("error")
def test_a_tree_has_every_group_and_one_reader():
    with xarray.open_datatree("a.bp", drop_variables="square") as tree:
        assert set(tree.children) == {"fluid", "local"} and "square" not in tree
        assert tree["fluid/p"].sel(x=0.5, time="2000-01-01T00:01").item() == CELLS[1, 0, 1]
        assert tree["local/2/0"].values.tolist() == [1, 2]
        pickled = pickle.dumps(tree)
    assert np.array_equal(pickle.loads(pickled)["T"], CELLS)
    with xarray.open_datatree("a.bp", group="fluid", chunks={}) as fluid:
        assert fluid["p"].sel(x=0.5).values.tolist() == CELLS[:, 0, 1].tolist()
    with xarray.open_datatree("a.bp", group="local") as local:
        assert list(local.children) == ["0", "1", "2", "3"]


def test_chunks_follow_the_steps_and_the_cuts_between_blocks():
    with sheaf.Writer("b.bp") as w:
        for plane in CELLS:
            with w.step() as s:
                for rows, cut in (slice(0, 2), 3), (slice(2, 5), 4):
                    s.put("T", plane[rows, :cut], plane.shape, (rows.start, 0))
                    s.put("T", plane[rows, cut:], plane.shape, (rows.start, cut))
    with xarray.open_dataset("b.bp", chunks={}) as data:
        assert data["T"].chunks == ((1, 1, 1, 1), (2, 3), (6,))
        assert np.array_equal(data["T"], CELLS)


def test_restarts_are_joined_along_time():
    for first in 3, 1, 5:
        write_run(f"run{first}.bp", first)
    with xarray.set_options(file_cache_maxsize=1), xarray.open_mfdataset("run*.bp", parallel=True) as data:
        assert data["T"][:, 0].values.tolist() == data["time"].values.tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_the_processes_of_dask_read_the_same_output_or_fail(method):
    write_run("b.bp", 1)
    pool = ProcessPoolExecutor(1, multiprocessing.get_context(method))
    with pool, xarray.open_dataset("b.bp", chunks={}) as data:
        assert data["T"].compute(scheduler=pool).values.tolist() == [[1, -1], [2, -2]]
        write_run("b.bp", 7)
        with pytest.raises(sheaf.NotFoundError, match="b.bp"):
            data["T"].compute(scheduler=pool)
