"""Compression of every array, and of one."""

import os

import numpy as np
import pytest

import sheaf


@pytest.mark.parametrize("wait", [True, False])
@pytest.mark.parametrize(("default", "own"), [(1, 0), (None, np.int8(5))])
def test_one_of_two_arrays_shrinks(default: int, own: int, wait: bool) -> None:
    a = np.arange(1 << 17)
    with sheaf.Writer("a.bp", files=1, compression=default) as w:
        for level in -1, 10, (1 << 32) + 1, 1.5, "1":
            with pytest.raises(sheaf.UsageError, match="level"):
                w.compress("b", level)
        w.compress("b", own)
        with w.step(wait=wait) as s:
            s.put("a", a, a.shape)
            s.put("b", -a, a.shape)
    assert a.nbytes < os.path.getsize("a.bp") < 1.5 * a.nbytes
    with sheaf.Reader("a.bp") as r:
        assert (r["a"][0] == a).all() and (r["b"][0] == -a).all()
