"""Turns Python's values into the library's, and refuses those that ctypes would quietly cut short."""

from __future__ import annotations

import operator
import os
from collections import UserString
from collections.abc import Iterable
from ctypes import Array, c_int64
from typing import Any, SupportsIndex, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import UsageError

Path = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
Axes = Iterable[SupportsIndex]

SLAB_BYTES = 16 << 20  # how much of an array is rearranged at a time

_CODES = dict(i1=0, i2=1, i4=2, i8=4, u1=50, u2=51, u4=52, u8=54, f4=5, f8=6, c8=10, c16=11)
DTYPES: dict[int, np.dtype[Any]] = {code: np.dtype(name) for name, code in _CODES.items()}
_UNMASKED = (int, float, complex, np.generic, str, bytes, bytearray, memoryview, range, dict, UserString)
_INSTEAD = dict(b="uint8", f="float32 or float64", c="complex128", M="int64", m="int64")


def type_code(name: str, dtype: np.dtype[Any]) -> int:
    code = _CODES.get(f"{dtype.kind}{dtype.itemsize}")
    if code is None:
        advice = "it holds integers of 8 to 64 bits, float32, float64, complex64, complex128 and single strings"
        if dtype.kind in _INSTEAD:
            advice = f"convert it to {_INSTEAD[dtype.kind]}"
        raise UsageError(f"{name}: BP has no type for {dtype}: {advice}")
    return code


def as_array(name: str, value: object, dtype: DTypeLike | None = None) -> NDArray[Any]:
    try:
        if hasattr(value, "__array__"):
            value = np.asanyarray(value)  # a netCDF4 variable, for one, gives a masked array
        if not _has_masked_cells(value):
            return np.asarray(value, dtype)
    except (ValueError, TypeError, OverflowError) as error:
        raise UsageError(f"{name}: {error}") from None
    raise UsageError(f"{name}: BP has no masks: pass the filled() of each masked array")


def _has_masked_cells(value: object) -> bool:
    """Look through sequences of any depth, whose members' masks NumPy would drop."""
    pending: list[Any] = [value]
    seen: dict[int, object] = {}  # holding the sequences keeps their ids from being used again
    while pending:
        item = pending.pop()
        if isinstance(item, _UNMASKED) or id(item) in seen:
            continue
        if hasattr(item, "__array__"):
            array = np.asanyarray(item)
            if not array.dtype.names and np.ma.is_masked(array):
                return True
        elif hasattr(item, "__len__") and hasattr(item, "__getitem__"):
            seen[id(item)] = item
            if not all(issubclass(kind, _UNMASKED) for kind in set(map(type, item))):
                pending.extend(item)
    return False


def packed(array: NDArray[Any]) -> NDArray[Any]:
    """Return an array as the library reads it, which is a copy only if it must be."""
    return np.require(array, array.dtype.newbyteorder("="), ["C", "ALIGNED"])


def is_packed(array: NDArray[Any]) -> bool:
    return array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


def enclosing_shape(array: NDArray[Any]) -> tuple[int, ...] | None:
    """Return the shape of a packed array whose first corner is this array, if there can be one.

    There is one for a view without ghost cells, such as a[1:-1, 1:-1].
    """
    if is_packed(array):
        return array.shape
    if not (array.flags.aligned and array.dtype.isnative):
        return None
    if array.shape[-1] > 1 and array.strides[-1] != array.itemsize:
        return None
    shape, inner, pitch = list(array.shape), array.ndim - 1, array.itemsize
    for axis in reversed(range(inner)):
        if array.shape[axis] > 1:  # NumPy gives a shorter axis any stride
            shape[inner], rest = divmod(array.strides[axis], pitch)
            if rest or shape[inner] < array.shape[inner]:
                return None
            inner, pitch = axis, array.strides[axis]
    return tuple(shape)


def element(code: int, value: Any) -> Any:
    """Return the number in a sheaf_value."""
    return np.frombuffer(bytes(value), DTYPES[code], 1)[0]


def c_text(text: object, what: str = "a name") -> bytes:
    if not isinstance(text, str):
        raise UsageError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise UsageError(f"{what} cannot hold NUL")
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeError as error:
        raise UsageError(f"{what}: {error}") from None


def c_path(path: Path) -> bytes:
    try:
        encoded = os.fsencode(path)
    except (TypeError, UnicodeError) as error:
        raise UsageError(f"the path: {error}") from None
    if b"\0" in encoded:
        raise UsageError("a path cannot hold NUL")
    return encoded


def integer(value: Any, what: str) -> int:
    try:
        result = operator.index(value)
    except TypeError:
        raise UsageError(f"{what} takes integers, not {value!r}") from None
    if abs(result) >= 2**63:
        raise UsageError(f"{what} cannot be {result}")
    return result


def integers(values: Axes, what: str, axes: int | None = None) -> tuple[int, ...]:
    """Return a number for each axis, none of them negative."""
    try:
        given = tuple(values)
    except TypeError:
        raise UsageError(f"{what} takes a number for each axis, not {values!r}") from None
    result = tuple(integer(value, what) for value in given)
    if axes is not None and len(result) != axes:
        raise UsageError(f"{what} is {result}, and the array has {axes} axes")
    if any(value < 0 for value in result):
        raise UsageError(f"{what} cannot be negative: {result}")
    return result


def c_list(values: tuple[int, ...] | None) -> Array[c_int64] | None:
    return None if values is None else (c_int64 * len(values))(*values)
