"""A put that resembles an earlier one, whose checks are remembered."""

import numpy as np
import pytest

import sheaf


@pytest.mark.parametrize(
    ("shape", "start", "message"),
    [
        ([4.0], [0], "shape takes integers"),
        ([4], [0.0], "start takes integers"),
        (iter([4.0]), [0], "shape takes integers"),
        ([4, 0], [], "has 1 axes"),
        ([4], [-1], "cannot be negative"),
        ([4], [3], "does not fit"),
        ([2**64 + 4], [0], "cannot be"),
        (4, [0], "a number for each axis"),
    ],
)
def test_it_is_checked_like_the_first(shape, start, message):
    with sheaf.Writer("a.bp") as w, w.step() as s:
        s.put("a", np.ones(2), [4], [0])
        with pytest.raises(sheaf.UsageError, match=message):
            s.put("a", np.ones(2), shape, start)


def test_it_sees_what_has_changed_in_place():
    a, start = np.zeros(2), [0]
    with sheaf.Writer("a.bp") as w:
        for names in ["ab", "a"], ["a", "ab"], ["abc", "a"]:
            with w.step() as s:
                for name in names:
                    for start[0] in 0, 2:
                        a[:] = start[0] + len(name)
                        s.put(name, a, [4], start)
    with sheaf.Reader("a.bp") as r:
        for name, steps in ("a", 3), ("ab", 2), ("abc", 1):
            assert r[name][:].tolist() == [[len(name)] * 2 + [len(name) + 2] * 2] * steps


def test_it_raises_what_depends_on_the_step():
    with sheaf.Writer("a.bp") as w:
        with w.step() as s:
            s.put("a", np.ones(2), [4], [0])
        with w.step() as s:
            s.put("a", np.ones(2), [6], [2])
            with pytest.raises(sheaf.UsageError, match="an earlier Put"):
                s.put("a", np.ones(2), [4], [0])
