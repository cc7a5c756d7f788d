"""Arrays in any layout, on the built-in put for small ones and on the ways of large ones."""

import numpy as np
import pytest

import sheaf
from sheaf._library import try_put

TYPES = [*"bhilqBHILQfdFD"]


def random_view(rng, cells):
    """Return a view of about so many cells, with its axes in any order and direction."""
    axes = rng.integers(1, 6)
    count = np.maximum(1, cells ** rng.dirichlet(np.ones(axes))).astype(int)
    count[rng.random(axes) < 0.1] = 1
    steps = rng.choice([1, 1, 1, -1, 2], axes)
    dtype = np.dtype(rng.choice(TYPES)).newbyteorder(rng.choice([*"===<>"]))
    shape = count * abs(steps) + rng.integers(0, 2, axes)
    whole = np.ndarray(shape, dtype, bytearray(shape.prod() * dtype.itemsize + 1), offset=int(rng.random() < 0.2))
    whole[...] = rng.integers(0, 1 << 40, shape) + (1j * rng.random(shape) if dtype.kind == "c" else 0)
    view = whole[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, count))]
    view = view.transpose(rng.permutation(axes))
    return whole, np.broadcast_to(view, (2, *view.shape)) if rng.random() < 0.1 else view


@pytest.mark.parametrize("cells", [1, 200, 100_000])
def test_every_view_reads_back(rng, cells):
    expected = {}
    with sheaf.Writer("a.bp", buffer="2MiB") as w:
        for _ in range(20):
            with w.step(wait=rng.random() < 0.3) as s:
                for _ in range(5):
                    name, (whole, view) = f"v{len(expected)}", random_view(rng, cells)
                    expected[name] = view.astype(view.dtype.newbyteorder("="))
                    s.put(name, view, **rng.choice([{}, {"shape": view.shape}, {"joined": True}]))
                    whole[...] = 0
    with sheaf.Reader("a.bp") as r:
        for name, values in expected.items():
            np.testing.assert_array_equal(r.read(name), values, strict=True)


def test_the_built_in_put_takes_small_arrays_and_declines_the_rest():
    a = np.ones((2, 3))
    with sheaf.Writer("a.bp") as w, w.step():

        def takes(name, array, shape=None, start=None, joined=False):
            return try_put()(w._handle.id, name, array, shape, start, joined)

        assert all(takes(code, a.astype(code), [4, np.int8(3)], (2, 0)) for code in TYPES)
        assert takes("é", a.T, joined=True) and takes("number", np.array(1.5))
        assert not any(takes("x", a.astype(kind)) for kind in ("?", "e", "g", "S1", "U1", "O", "M8[s]", ">f8"))
        assert not any(takes(name, a) for name in ("", "a\0b", "\udc80", b"a", None))
        shapes = [2], [2, 2], [2, -3], [2, 3.0], [2, 2**64], {0: 2, 1: 3}, iter([2, 3])
        assert not any(takes("x", a, shape) for shape in shapes)
        assert not takes("x", a, None, [0, 0]) and not takes("x", a, joined=a) and not takes("x", np.ones(1 << 14))
    with sheaf.Reader("a.bp") as r:
        assert sorted(r) == sorted([*TYPES, "é", "number"])
