"""Constants, attributes and queries, and variables as arrays of NumPy's and dask's."""

import pickle

import numpy as np
import pytest

import sheaf

CELLS = np.arange(6 * 4 * 3.0).reshape(6, 4, 3)
STEPS = {"T": range(6), "P": (1, 3, 4), "mesh": (0,), "initial": (0,), "remeshed": (1, 4)}


@pytest.fixture
def r():
    with sheaf.Writer("a.bp") as w:
        w.attribute("/T/units", "K")
        w.attribute("T/limits", [0, 1])
        w.attribute("initial/constant", False)
        w.attribute("remeshed/constant", np.True_)
        for step, plane in enumerate(CELLS):
            with w.step() as s:
                for name in (name for name in STEPS if step in STEPS[name]):
                    s.put(name, plane[:2], shape=plane.shape)
                    s.put(name, plane[2:], shape=plane.shape, start=(2, 0))
                s.put("id", np.arange(4, dtype=np.int16), joined=True)
                s.put("grows", np.arange(step + 1), joined=True)
                s.put("local", plane[0])
                s.put("phase", f"step {step}")
    with sheaf.Reader("a.bp") as r:
        yield r


def test_a_constant_reads_in_every_step(r):
    assert [name for name in r if r[name].constant] == ["mesh", "remeshed"]
    assert np.array_equal(r["T"][2:] - r["mesh"][2:], CELLS[2:] - CELLS[0])
    assert np.array_equal(r.read("mesh", -1), CELLS[0]) and r["mesh"].blocks(3) == r["mesh"].blocks(0)
    assert np.array_equal([r["remeshed"][step] for step in range(6)], CELLS[[1, 1, 1, 1, 4, 4]])
    assert np.array_equal(r["remeshed"][:1:-1], CELLS[[4, 1]])
    with pytest.raises(sheaf.NotFoundError, match="not written in this step"):
        r["initial"][1]


@pytest.mark.parametrize("name", STEPS)
def test_shape_and_rows_are_those_of_asarray(r, name):
    v, cells = r[name], CELLS[list(STEPS[name])]
    np.testing.assert_array_equal(np.asarray(v), cells, strict=True)
    assert (v.shape, v.ndim, len(v), v.shape()) == (cells.shape, 3, len(cells), (4, 3))
    assert pickle.loads(pickle.dumps(v.shape)) == np.shape(v) == cells.shape
    assert np.array_equal(np.sqrt(v) + cells * v, np.sqrt(cells) + cells * cells) and np.max(v.array) == cells.max()
    assert np.array_equal(list(reversed(v)), cells[::-1])
    for key in -1, np.s_[1:], np.s_[None, ::-1, 2], np.s_[0, 1, 2], np.s_[..., 1]:
        np.testing.assert_array_equal(v.array[key], cells[key], strict=True)


def test_what_makes_no_array_says_why(r):
    for name, why in ("grows", "changes its shape"), ("local", "read it by block"):
        for use in np.asarray, lambda v: v.shape[0], lambda v: v.array:
            with pytest.raises(sheaf.UsageError, match=why):
                use(r[name])
    with pytest.raises(sheaf.UsageError, match=r"pass its \.array"):
        r["P"].chunks  # noqa: B018


def test_attrs_and_repr(r):
    assert (list(r["T"].attrs), r["T"].attrs["units"], r["P"].attrs) == (["limits", "units"], "K", {})
    assert repr(r).splitlines() == [
        "<sheaf.Reader 'a.bp': 6 steps, 9 variables, 4 attributes",
        "  P         float64 (4, 3) in 3 of 6 steps",
        "  T         float64 (4, 3) in 6 steps [K]",
        "  grows     int64 (1,), changing, in 6 steps",
        "  id        int16 (4,) in 6 steps",
        "  initial   float64 (4, 3) in 1 of 6 steps",
        "  local     float64 local array in 6 steps",
        "  mesh      float64 (4, 3) constant",
        "  phase     string scalar in 6 steps",
        "  remeshed  float64 (4, 3) constant>",
    ]
    v = r["T"]
    assert repr(v) == "<sheaf.Variable 'T': float64 (4, 3) in 6 steps [K]>"
    r.close()
    assert (repr(r), repr(v)) == ("<sheaf.Reader 'a.bp': closed>", "<sheaf.Variable 'T': a.bp: it is closed>")


def test_a_query_finds_what_numpy_does(r):
    found, wanted = r.query("T > 20 && mesh < 5"), (CELLS > 20) & (CELLS[0] < 5)
    assert np.array_equal(np.column_stack([found.step, found.index]), np.argwhere(wanted))
    assert np.array_equal(found["T"], CELLS[wanted]) and list(found.values) == ["T", "mesh"] and found.block is None

    assert r.query("T > 0", -1, (1, 1), (1, 2))["T"].tolist() == CELLS[-1, 1, 1:].tolist()
    assert r.query("T > 0", slice(2, 4), limit=13).step.tolist() == [2] * 12 + [3]
    found = r.query("T[2] > 66", show="id")
    np.testing.assert_array_equal(found["id"], np.array([2, 3], np.int16), strict=True)
    assert found["T[2]"].tolist() == [68, 71]
    assert r.query("local == 13").block.tolist() == [0]
    assert (len(r.query("T < 0")), r.query("T < 0").index.shape) == (0, (0, 2))


def test_a_bad_query_is_an_error(r):
    for kind, args, options in [
        (ValueError, ("T >",), {}),
        (KeyError, ("U > 1",), {}),
        (IndexError, ("T > 1", 6), {}),
        (IndexError, ("T > 1", slice(6, 9)), {}),
        (ValueError, ("T > 1", slice(0, 6, 2)), {}),
        (ValueError, ("T > 1", 0, (0, 0), (9, 9)), {}),
        (ValueError, ("T > 1",), {"start": (0, 0)}),
        (ValueError, ("T > 1",), {"limit": 0}),
        (sheaf.NotFoundError, ("P > 1 && initial > 1",), {}),
    ]:
        with pytest.raises(kind) as caught:
            r.query(*args, **options)
        assert isinstance(caught.value, sheaf.Error)
