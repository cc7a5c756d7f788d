"""Steps that are ended without waiting."""

import gc
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import sheaf

N = 1 << 15


def overlapping(w: sheaf.Writer) -> sheaf.Step:
    with w.step(wait=False) as s:
        s.put("a", [1], shape=(1,))
        s.put("a", [2], shape=(1,))
    return s


def test_a_rank_gets_ahead_and_reuses_its_array(ranks: Callable[..., Any]) -> None:
    ahead, behind = ranks(2, lambda rank: sheaf.Writer("a.bp", rank=rank, size=2, buffer="4MiB"))
    a, steps = np.empty(N), []
    for n in range(3):
        with ahead.step(wait=False) as s:
            for sign, name in (1, "a"), (-1, "b"):
                a[:] = sign * n
                s.put(name, a, shape=(N,))
            with pytest.raises(sheaf.UsageError, match="after its with block"):
                s.wait()
        steps.append(s)
    assert ahead.steps == 3 and not any(s.done for s in steps)
    for wait in ahead.wait, steps[0].wait:
        with pytest.raises(sheaf.PendingError):
            wait(timeout=0.01)
        with pytest.raises(sheaf.UsageError, match="timeout"):
            wait(-1)
    for s in steps:
        with behind.step() as waited:
            pass
        s.wait()
        assert s.done and waited.done
    ranks(2, lambda rank: (ahead, behind)[rank].close())
    steps[0].wait(0)
    with sheaf.Reader("a.bp") as r:
        assert (r["a"][:] == np.arange(3)[:, None]).all() and (r["b"][:] == -r["a"][:]).all()


@pytest.mark.parametrize(
    ("view", "shape"),
    [
        ("whole", "a.shape"),
        ("whole[1:-1, 1:-1]", "a.shape"),
        ("whole.T", "a.shape"),
        ("whole[::-1, ::-1]", "None"),
        ("whole.view('>f8')", "None"),
    ],
)
def test_a_large_array_is_copied_once(python: Callable[..., str], view: str, shape: str) -> None:
    said = python(f"""
import re, numpy as np, sheaf
def peak_mib():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
whole = np.ones((4096, 2048))
a = {view}
one = a[0, 0]
with sheaf.Writer("a.bp") as w:
    with w.step():
        pass
    before = peak_mib()
    with w.step(wait=False) as s:
        s.put("a", a, shape={shape})
        whole[:] = 2
    print(peak_mib() - before)
with sheaf.Reader("a.bp") as r:
    assert (r.read("a") == one).all()""")
    assert 60 <= int(said) < 64 + 12


def test_steps_of_any_size_and_ending_share_a_small_buffer() -> None:
    random, expected = np.random.default_rng(1), []
    with sheaf.Writer("a.bp", buffer="1MiB") as w:
        for _ in range(60):
            lengths = random.choice([0, 5, 9000, N, 3 * N, 5 * N], random.integers(1, 5))
            expected.append(random.random(lengths.sum() + 1))
            with w.step(wait=random.random() < 0.2) as s:
                for part in np.split(expected[-1].copy(), lengths.cumsum()):
                    s.put("a", part, joined=True)
                    part[:] = -1
    with sheaf.Reader("a.bp") as r:
        for step, values in enumerate(expected):
            assert np.array_equal(r.read("a", step=step), values)


def test_a_refusal_goes_to_whoever_waits_first() -> None:
    w = sheaf.Writer("a.bp", buffer=1 << 20)
    with pytest.raises(sheaf.RefusedError, match="overlap"):
        overlapping(w).wait()
    w.wait()
    for report in w.wait, w.close:
        s = overlapping(w)
        while not s.done:  # which must not count as having heard
            pass
        with pytest.raises(sheaf.RefusedError, match="overlap"):
            report()


def test_a_collected_writer_keeps_its_steps_or_warns() -> None:
    w = sheaf.Writer("a.bp")
    with w.step(wait=False) as s:
        s.put("n", 7)
    overlapping(w)
    with pytest.warns(RuntimeWarning, match="never closed.*overlap"):
        del w, s
        gc.collect()
    with sheaf.Reader("a.bp") as r:
        assert r["n"][:].tolist() == [7]


def test_an_exit_waits_for_pending_steps(python: Callable[..., str]) -> None:
    python("""
import numpy as np, sheaf
w = sheaf.Writer("a.bp")
for n in range(20):
    with w.step(wait=False) as s:
        s.put("a", np.full(1 << 16, n), shape=(1 << 16,))""")
    with sheaf.Reader("a.bp") as r:
        assert r["a"][:, -1].tolist() == list(range(20))
