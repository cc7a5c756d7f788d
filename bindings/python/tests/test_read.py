import tracemalloc

import numpy as np
import pytest

import sheaf

CELLS = np.arange(4 * 5 * 6, dtype=np.float32).reshape(4, 5, 6)


@pytest.fixture
def r():
    with sheaf.Writer("a.bp") as w:
        for step, plane in enumerate(CELLS):
            with w.step() as s:
                s.put("T", plane[:2], shape=plane.shape)
                s.put("T", plane[2:], shape=plane.shape, start=(2, 0))
                s.put("grows", np.arange(step + 1), joined=True)
                if step % 2:
                    s.put("odd", step)
    with sheaf.Reader("a.bp") as r:
        yield r


def test_indexing_is_numpys(r, rng):
    def part(length):
        if rng.random() < 0.3:
            return rng.integers(-length, length)
        bounds = [None if rng.random() < 0.5 else int(rng.integers(-8, 8)) for _ in range(2)]
        return slice(*bounds, rng.choice([None, 1, 2, 3, -1, -2, 10**30]))

    for _ in range(500):
        key = [part(length) for length in CELLS.shape]
        first, last = sorted(rng.integers(0, 4, 2))
        if last > first:
            key[first:last] = [...] if last < 3 or rng.random() < 0.5 else []
        if rng.random() < 0.2:
            key.insert(rng.integers(len(key) + 1), None)
        got, wanted = r["T"][tuple(key)], CELLS[tuple(key)]
        assert type(got) is type(wanted), key
        np.testing.assert_array_equal(got, wanted, str(key), strict=True)
    assert np.array_equal(r["T"], CELLS) and np.array_equal(list(r["T"]), CELLS)


def test_steps_go_by_the_outputs_numbers(r):
    odd = r["odd"]
    assert (odd.steps, odd[3], odd[-1], odd[:].tolist(), odd[2:].tolist()) == ((1, 3), 3, 3, [1, 3], [3])
    assert r.read("odd") == 1
    assert (r["grows"].shape(2), r["grows"][:, -1].tolist()) == ((3,), [0, 1, 2, 3])
    with pytest.raises(sheaf.UsageError, match="changes its shape"):
        r["grows"][:]


def test_listing(r):
    assert (r.steps, r.finished, r.failure, r.missing_ranks(0), r.attributes) == (4, True, None, (), {})
    assert list(r.variables) == ["T", "grows", "odd"] and "T" in r and "U" not in r
    v = r["T"]
    assert (v.name, v.kind, v.dtype, v.shape(), v.min, v.max) == ("T", "global", np.float32, (5, 6), 0, 119)


def test_boxes_strides_blocks_and_out(r):
    assert np.array_equal(r.read("T", 1, (1, 2), (2, 2), stride=(3, 2)), CELLS[1, 1::3, 2::2])
    assert np.array_equal(r.read("T", -1, start=(1, 1), stride=(2, 2)), CELLS[-1, 1::2, 1::2])
    assert np.array_equal(r.read("T", 2, block=1, count=(1, 6)), CELLS[2, 2:3])
    for order in "CF":
        out = np.zeros((5, 6), np.float32, order)
        assert r.read("T", 3, out=out) is out and np.array_equal(out, CELLS[3])


def test_out_may_be_any_view_and_the_cells_around_it_stay(rng, monkeypatch):
    monkeypatch.setattr(sheaf._variable, "SLAB_BYTES", 16)
    with sheaf.Writer("cube.bp") as w, w.step() as s:
        s.put("T", CELLS, shape=CELLS.shape)
    with sheaf.Reader("cube.bp") as r:
        for _ in range(400):
            start, stride = rng.integers(0, 4, 3), rng.choice([1, 1, 2], 3)
            cells = CELLS[tuple(slice(at, None, by) for at, by in zip(start, stride))]
            before, after, gaps = rng.integers(0, 3, 3), rng.integers(0, 3, 3), rng.choice([1, 1, 1, 1, 2, -1], 3)
            ends = before + cells.shape * abs(gaps)
            got = np.full(ends + after, -1, np.float32, rng.choice(list("CCCF")))
            wanted, inside = got.copy(), tuple(map(slice, before, ends))
            spaced = tuple(slice(None, None, gap) for gap in gaps)
            wanted[inside][spaced] = cells
            r.read("T", 0, start, stride=stride, out=got[inside][spaced])
            np.testing.assert_array_equal(got, wanted)


def test_out_may_repeat_a_row_or_be_unaligned(r):
    row = np.zeros(6, np.float32)
    r.read("T", 3, out=np.lib.stride_tricks.as_strided(row, (5, 6), (0, 4)))
    assert row.tolist() in CELLS[3].tolist()
    unaligned = np.zeros(5 * 8 * 4 + 1, np.uint8)[1:].view(np.float32).reshape(5, 8)
    r.read("T", 3, out=unaligned[::-1, 1:-1])
    np.testing.assert_array_equal(unaligned[::-1], np.pad(CELLS[3], [(0, 0), (1, 1)]))


def test_out_is_not_copied_whole():
    cells = np.arange(6 << 20, dtype=np.float64).reshape(1, 2048, -1)
    with sheaf.Writer("big.bp", no_sync=True) as w, w.step() as s:
        s.put("T", cells, shape=cells.shape)
    with sheaf.Reader("big.bp") as r:
        for order, most in ("C", 1 << 20), ("F", 17 << 20):
            out = np.zeros((1, 2050, 3074), order=order)[:, 1:-1, 1:-1]
            tracemalloc.start()
            r.read("T", out=out)
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            assert peak < most and np.array_equal(out, cells)


def test_mistakes_raise_what_python_would(r):
    frozen = np.broadcast_to(np.float32(0), (5, 6))
    for kind, mistake in [
        (KeyError, lambda: r["U"]),
        (sheaf.NotFoundError, lambda: r["odd"][2]),
        (sheaf.NotFoundError, lambda: r.read("T", block=2)),
        (IndexError, lambda: r["T"][4]),
        (IndexError, lambda: r["T"][0, 5]),
        (IndexError, lambda: r["T"][0, 0, 0, 0]),
        (IndexError, lambda: r.read("T", count=(2**40, 2**20))),
        (TypeError, lambda: r["T"][[0, 1]]),
        (TypeError, lambda: r["T"][True]),
        (ValueError, lambda: r["T"][::0]),
        (ValueError, lambda: r.read("T", stride=(0, 1))),
        (ValueError, lambda: r.read("T", out=np.zeros((5, 6)))),
        (ValueError, lambda: r.read("T", out=frozen)),
        (FileNotFoundError, lambda: sheaf.Reader("none.bp")),
        (sheaf.NotBPError, lambda: sheaf.Reader(__file__)),
        (ValueError, lambda: (r.close(), r.steps)),
    ]:
        with pytest.raises(kind) as caught:
            mistake()
        assert isinstance(caught.value, sheaf.Error)


def test_damage_is_an_error(r):
    with open("a.bp", "r+b") as f:
        f.seek(f.read().index(CELLS[1, 2:].tobytes()))
        f.write(b"\xff")
    with pytest.raises(sheaf.DamagedError):
        r["T"][1]


def test_a_follower_tells_its_three_outcomes_apart():
    def add(w, value):
        with w.step() as s:
            s.put("n", value)

    with sheaf.Follower("a.bp", timeout=0) as f:
        with pytest.raises(sheaf.NoStepError):
            next(f)
        assert (f.steps, f.variables, f.failure, "n" in f) == (0, {}, None, False)
        with sheaf.Writer("a.bp") as w:
            add(w, 10)
            assert f.read("n", next(f)) == 10
            with pytest.raises(sheaf.NoStepError):
                next(f)
            add(w, 11)
        assert [f["n"][step] for step in f] == [11]

    with sheaf.Follower("b.bp") as f, sheaf.Writer("b.bp") as w:
        add(w, 12)
        w.abort("it diverged")
        assert next(f) == 0
        with pytest.raises(sheaf.WritersGoneError, match="it diverged"):
            next(f)


def test_a_read_beyond_the_memory_is_refused_before_it_is_allocated():
    with sheaf.Writer("sparse.bp") as w, w.step() as step:
        step.put("a", np.ones(1), shape=(1 << 44,), start=(0,))
    with sheaf.Reader("sparse.bp") as r:
        for read in (lambda: r.read("a"), lambda: r["a"][:]):
            with pytest.raises(MemoryError, match="read it by boxes"):
                read()
        assert r["a"][0, :1] == [1]


def test_bp5_and_zfp_read(root):
    samples = root / "internal/bp/adios/testdata"
    with sheaf.Reader(samples / "adios2_bp5.bp") as r:
        assert r["grid"][2].tolist() == [[200, 201, 202, 203], [204, 205, 206, 207]]
        assert [r.attributes_at(step)["phase"] for step in (1, 2)] == ["from step 0", "from step 2"]
    with sheaf.Reader(samples / "adios2_bp5_odd.bp") as r:
        np.testing.assert_allclose(r.read("zfp"), np.arange(603) / 4, atol=0.1)
