import os
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray

import sheaf
from sheaf._variable import Variable
from sheaf._xarray_chunks import preferred_chunks

pytestmark = pytest.mark.filterwarnings("ignore:.*the dataset leaves out")
CELLS = np.arange(4 * 5 * 6.0).reshape(4, 5, 6)


@pytest.fixture(autouse=True)
def output(own_folder):
    with sheaf.Writer("a.bp") as w:
        attributes = {
            "title": "plate",
            "time/units": "seconds since 2000-01-01",
            "T/units": "K",
            "T/dimensions": ["y", "x"],
            "short/dims": "x",
            "own/dims": "frame, cell",
            "drift/dims": "moving",
            "fluid/p/dims": "x",
            "fluid/model": "ideal",
        }
        for name, value in attributes.items():
            w.attribute(name, value)
        w.fill("holes", -9.0)
        for step, plane in enumerate(CELLS):
            with w.step() as s:
                arrays = {"T": plane, "y": np.arange(5) * 2, "square": np.eye(2), "short": [1, 2], "own": [step]}
                arrays |= {"drift": [1.5], "moving": [step], "fluid/p": plane[0]}
                if step == 0:
                    arrays["x"] = np.arange(6) / 2
                for name, array in arrays.items():
                    s.put(name, array, shape=np.shape(array))
                s.put("time", step * 60.0)
                s.put("label", f"step {step}")
                s.put("holes", [1.0], shape=(2,))
                s.put("local", [1, 2])
                s.put("grows", np.arange(step + 1), joined=True)
                if step % 2:
                    s.put("odd", step)
                if step > 1:
                    s.put("late", step)


@pytest.fixture
def cells_read(monkeypatch):
    """The size of each box that is read."""
    real, sizes = Variable._transfer, []

    def counting(self, *args):
        sizes.append(args[-1].size)
        return real(self, *args)

    monkeypatch.setattr(Variable, "_transfer", counting)
    return sizes


def write_run(path, first, mode="w", **options):
    with sheaf.Writer(path, mode, **options) as w:
        for time in first, first + 1:
            with w.step() as s:
                s.put("time", float(time))
                s.put("T", [time, -time], shape=(2,))


def test_constants_rare_variables_and_coordinates():
    with sheaf.Writer("b.bp") as w:
        for name in "T", "rain", "orography", "lat":
            w.attribute(f"{name}/__xarray_dimensions__", ["y", "x"])
        w.attribute("T/coordinates", "lat")
        w.attribute("rain/_FillValue", -999)
        for step, plane in enumerate(CELLS):
            with w.step() as s:
                s.put("time", step / 2)
                s.put("T", plane, shape=plane.shape)
                if step % 2:
                    s.put("rain", np.where(plane % 2, plane, -999).astype("f4"), shape=plane.shape)
                if step == 0:
                    s.put("orography", CELLS[1], shape=plane.shape)
                    s.put("lat", CELLS[2], shape=plane.shape)
    with xarray.open_dataset("b.bp") as data:
        difference, rain = data["T"] - data["orography"], data["rain"]
        assert difference.dims == ("time", "y", "x") and np.array_equal(difference, CELLS - CELLS[1])
        assert np.array_equal(difference.coords["lat"], CELLS[2])
        assert rain[rain.dims[0]].values.tolist() == [0.5, 1.5]
        assert np.array_equal(rain.isnull(), CELLS[1::2] % 2 == 0)


def test_an_array_whose_length_changes_is_padded_with_missing_values():
    wanted = np.where(np.tri(4), np.arange(4), np.nan)
    with xarray.open_dataset("a.bp", cache=False) as data:
        for key in [(), (1, slice(1, None, 2)), ([0, 2], [0, 1, 3]), (0, 3)]:
            np.testing.assert_array_equal(data["grows"][key], xarray.DataArray(wanted)[key])


def test_groups_guessing_and_dropping():
    with xarray.open_dataset("a.bp", group="/fluid") as fluid:
        assert (list(fluid), fluid.attrs) == (["p"], {"model": "ideal"})
        assert fluid["p"].sel(x=0.5).values.tolist() == CELLS[:, 0, 1].tolist()
    with xarray.open_dataset("a.bp", group="local/3") as blocks:
        assert blocks["0"].values.tolist() == [1, 2]
    with xarray.open_dataset("a.bp", drop_variables="T", mask_and_scale=False, decode_times=False) as raw:
        assert "T" not in raw and raw["holes"][0].values.tolist() == [1, -9] and raw["time"][1] == 60
    for group in "solid", "T":
        with pytest.raises(KeyError, match=f"a.bp: .*{group}"):
            xarray.open_dataset("a.bp", group=group)


def test_a_warning_names_what_is_left_out():
    with pytest.warns(UserWarning, match="leaves out 'fluid/p', 'local', .*open_datatree") as caught:
        xarray.open_dataset("a.bp").close()
    assert caught[-1].filename == __file__
    warnings.filterwarnings("error", ".*leaves out")
    xarray.open_dataset("a.bp", drop_variables=["fluid", "local"]).close()
    xarray.open_dataset("a.bp", group="fluid").close()


def test_a_warning_names_the_scalars_on_which_ranks_differ(ranks):
    def write(rank):
        with sheaf.Writer("b.bp", rank=rank, size=2) as w:
            for step in range(2):
                with w.step() as s:
                    s.put("time", step)
                    s.put("energy", step * rank)

    ranks(2, write)
    with pytest.warns(UserWarning, match="lowest rank's values of 'energy', on"):
        assert xarray.load_dataset("b.bp")["energy"].values.tolist() == [0, 0]
    warnings.filterwarnings("error", ".*leaves out")
    xarray.open_dataset("b.bp", drop_variables="energy").close()


def test_opening_does_not_read_a_large_array_for_a_fill_value():
    frame = np.zeros(33 << 20, "u2")
    frame[0] = 65535
    with sheaf.Writer("b.bp") as w, w.step() as s:
        s.put("frame", frame, shape=frame.shape)
    with xarray.open_dataset("b.bp") as data:
        assert data["frame"].dtype == "u2" and data["frame"][0, :2].values.tolist() == [65535, 0]


def test_a_warning_names_axes_that_do_not_fit():
    with sheaf.Writer("b.bp") as w, w.step() as s:
        w.attribute("T/dims", "x")
        s.put("T", CELLS, shape=CELLS.shape)
    with pytest.warns(UserWarning, match="T/dims is ignored: .* 3 names"):
        xarray.open_dataset("b.bp").close()


def test_it_reads_only_what_is_indexed(cells_read):
    with xarray.open_dataset("a.bp", engine="sheaf") as dataset:
        assert sum(cells_read) < CELLS[0].size
        for key in [(1, 2, 3), ([0, 3], slice(1, 5, 2), -1), (2, 0, [5, 1, 3]), (slice(None, None, -2), [4, 0], [2])]:
            cells_read.clear()
            got, wanted = dataset["T"][key].values, xarray.DataArray(CELLS)[key].values
            np.testing.assert_array_equal(got, wanted, strict=True)
            assert sum(cells_read) == wanted.size


@pytest.mark.parametrize("small_box", [1, 1000])
def test_random_indexes_in_threads(rng, monkeypatch, small_box):
    monkeypatch.setattr("sheaf._xarray_array.SMALL_BOX", small_box)

    def index(length):
        low, high = sorted(rng.integers(length, size=2))
        cells = rng.integers(-length, length, rng.integers(5))
        points = xarray.Variable("point", rng.integers(-length, length, 3))
        slices = [slice(low, high, 2), slice(high, None, -2), slice(None)]
        return [int(low), -1, *slices, cells, np.sort(cells % length), rng.random(length) < 0.5, points][
            rng.integers(9)
        ]

    def check(key):
        np.testing.assert_array_equal(lazy[key].values, loaded[key].values, strict=True, err_msg=str(key))

    with xarray.open_dataset("a.bp", cache=False) as dataset, ThreadPoolExecutor(4) as pool:
        lazy = dataset["T"].variable
        loaded = xarray.Variable(lazy.dims, CELLS)
        list(pool.map(check, [tuple(map(index, CELLS.shape)) for _ in range(200)]))


def test_scattered_cells_of_a_huge_array_cost_little(rng, cells_read):
    with sheaf.Writer("b.bp") as w, w.step() as s:
        s.put("T", CELLS, shape=(10**5,) * 3)
    cells = np.array([1, 2, *rng.integers(6, 10**5, 300)])
    with xarray.open_dataset("b.bp") as data:
        points = xarray.DataArray(cells)
        assert data["T"][0, points, points, points].values.tolist() == [CELLS[1, 1, 1], CELLS[2, 2, 2], *[0] * 300]
        assert data["T"][0, cells[:4], cells[:4], cells[:4]].values.sum() == CELLS[1:3, 1:3, 1:3].sum()
    assert sum(cells_read) < 10**7


def test_closing_releases_the_files_but_lets_a_read_finish(monkeypatch):
    def open_files():
        paths = (os.path.realpath(entry) for entry in os.scandir("/proc/self/fd"))
        return [path for path in paths if path.startswith(os.getcwd())]

    def closing(self, *args):
        dataset.close()  # as xarray's cache does when another thread opens too many files
        return real(self, *args)

    dataset, real = xarray.open_dataset("a.bp"), Variable._transfer
    assert open_files()
    monkeypatch.setattr(Variable, "_transfer", closing)
    assert np.array_equal(dataset["T"], CELLS) and not open_files()


def test_a_pickle_opens_the_output_again():
    with xarray.open_dataset("a.bp", engine="sheaf") as dataset:
        pickled = pickle.dumps(dataset)
    assert CELLS[3].tobytes() not in pickled
    os.chdir("/")
    with pickle.loads(pickled) as again:
        assert np.array_equal(again["T"], CELLS)


@pytest.mark.parametrize("change", [{"mode": "w"}, {"mode": "a", "keep_steps": 1}])
def test_a_closed_or_pickled_dataset_reads_the_same_output_or_fails(change):
    write_run("b.bp", 1)
    with xarray.open_dataset("b.bp") as closed, xarray.open_dataset("b.bp") as unread:
        pickled = pickle.dumps(closed)
    write_run("b.bp", 3, "a")
    for data in closed, pickle.loads(pickled):
        assert data["T"].values.tolist() == [[1, -1], [2, -2]]
    write_run("b.bp", 7, **change)
    for data in unread, pickle.loads(pickled):
        with pytest.raises(sheaf.NotFoundError, match="b.bp"):
            data["T"].load()


@pytest.mark.parametrize(
    "shape, cuts, counts",
    [
        ((3, 40, 40), [range(3), [0, 10], []], [3, 2, 1]),
        ((10**5, 100), [range(10**5), [50]], [10, 1]),  # tiny steps
        ((2, 2048, 2048), [range(2), range(0, 2048, 8), range(0, 2048, 8)], [2, 4, 1]),  # tiny blocks
        ((2000, 1024, 2048), [range(2000), [512], []], [2000, 2, 1]),
        ((1, 512, 512, 512), [[], [], [], []], [1, 8, 1, 1]),  # a large block
        ((1, 10**18), [[], []], [1, 1 << 20]),
        ((3, 0), [range(3), []], [1, 1]),
    ],
)
def test_chunks_are_neither_many_and_small_nor_large(shape, cuts, counts):
    chunks = preferred_chunks(shape, cuts, 8)
    assert (tuple(map(sum, chunks)), list(map(len, chunks))) == (shape, counts)
