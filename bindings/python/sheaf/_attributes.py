"""Reads the attributes of an output, or of one variable."""

from __future__ import annotations

from ctypes import byref, c_int, c_int64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import call, number, text
from ._convert import DTYPES, c_text
from ._library import DEFAULT, STRING, STRING_ARRAY
from ._names import Names


def attributes_at(handle: int, step: int) -> Names[Any]:
    """Return an output's attributes in a step, or for DEFAULT their last values."""
    names = (text("attribute_name_at", handle, step, i) for i in range(number("count_attributes_at", handle, step)))
    return Names({name: _value(handle, name, step) for name in names})


def attributes_of(handle: int, variable: bytes) -> dict[str, Any]:
    """Return the last values of a variable's attributes, by what follows its name."""
    own = {}
    for i in range(number("count_variable_attributes", handle, variable)):
        key, name = (text("variable_attribute_name", handle, variable, i, whole) for whole in (False, True))
        own[key] = _value(handle, name, DEFAULT)
    return own


def _value(handle: int, name: str, step: int) -> Any:
    key, code, count, is_list = c_text(name), c_int(), c_int64(), c_int()
    call("inquire_attribute_at", handle, key, step, byref(code), byref(count), byref(is_list))
    values: list[str] | NDArray[Any]
    if code.value in (STRING, STRING_ARRAY):
        values = [text("read_attribute_string_at", handle, key, step, i) for i in range(count.value)]
    else:
        values = np.empty(count.value, DTYPES[code.value])
        call("read_attribute_at", handle, key, step, code, values.ctypes, count)
    return values if is_list else values[0]
