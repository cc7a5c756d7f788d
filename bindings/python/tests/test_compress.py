"""Compression of every array, and of one, and within an error bound."""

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


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_a_bound_holds_and_is_stated(dtype: str) -> None:
    a = (np.sin(np.arange(1 << 15) / 999) * (9 + 2j if dtype[0] == "c" else 9)).astype(dtype)
    with sheaf.Writer("a.bp", files=1) as w:
        for wrong in 0, -1, np.nan, np.inf, "1":
            with pytest.raises(sheaf.UsageError, match="tolerance"):
                w.compress("a", 1, tolerance=wrong)
        for wrong in 0, 16, (1 << 32) + 1, 1.5:
            with pytest.raises(sheaf.UsageError, match="digits"):
                w.compress("a", 1, digits=wrong)
        with pytest.raises(sheaf.UsageError, match="not both"):
            w.compress("a", 1, tolerance=1, digits=2)
        w.compress("a", 1, tolerance=1e-2)
        w.compress("b", digits=2)
        with w.step() as s:
            s.put("a", a, a.shape)
            s.put("b", a, a.shape)
    assert os.path.getsize("a.bp") < a.nbytes / 4
    with sheaf.Reader("a.bp") as r:
        for part in np.real, np.imag:
            np.testing.assert_allclose(part(r["a"][0]), part(a), rtol=0, atol=1e-2)
            np.testing.assert_allclose(part(r["b"][0]), part(a), rtol=5e-3)
        assert r.attributes["a/quantization_maximum_absolute_error"] == 1e-2
        assert r.attributes["b/quantization_maximum_relative_error"] == 5e-3
