"""Finds libsheaf, and declares what sheaf.h does."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import c_char_p, c_double, c_int, c_int32, c_int64, c_void_p
from pathlib import Path

from ._errors import Error

DEFAULT = -1
MAX_AXES = 32
STRING, STRING_ARRAY = 9, 12
JOINED, NOW = 2, 4

Value = c_double * 2  # as large and as aligned as the union


class OutputInfo(ctypes.Structure):
    _fields_ = [
        *((name, c_int64) for name in ("steps", "variables", "attributes")),
        *((name, c_int32) for name in ("finished", "checksummed")),
    ]


class VariableInfo(ctypes.Structure):
    _fields_ = [
        *((name, c_int32) for name in ("type", "kind", "axes", "column_major", "has_nan", "has_range")),
        ("steps", c_int64),
        *((name, Value) for name in ("min", "max", "fill")),
    ]


class BlockInfo(ctypes.Structure):
    _fields_ = [
        *((name, c_int32) for name in ("rank", "has_nan", "has_range", "axes")),
        *((name, c_int64 * MAX_AXES) for name in ("start", "count")),
        *((name, Value) for name in ("min", "max")),
    ]


# A letter for each argument. A handle is an l.
_LETTERS = {"i": c_int, "l": c_int64, "d": c_double, "s": c_char_p, "p": c_void_p}
_SIGNATURES = {
    "close": "l",
    "cancel": "l",
    "options": "p",
    "set_option": "lss",
    "open_writer": "silp",
    "open_writer_on": "psilp",
    "open_reader_on": "pslp",
    "decline_open": "ps",
    "place": "lpp",
    "steps": "lp",
    "begin_step": "l",
    "put": "lsipipppi",
    "put_string": "lss",
    "end_step": "l",
    "begin_step_async": "l",
    "end_step_async": "lp",
    "wait": "ld",
    "wait_step": "ld",
    "step_done": "lp",
    "set_attribute": "lsipl",
    "set_attribute_list": "lsipl",
    "set_fill": "lsip",
    "set_compression": "lsi",
    "abort": "ls",
    "move": "ssil",
    "remove": "sl",
    "memory_limit": "p",
    "open_reader": "sp",
    "open_together": "slp",
    "share": "lippp",
    "follow": "sp",
    "next_step": "ldp",
    "read": "lsllipppipl",
    "read_inside": "lsllipppippp",
    "read_string": "lsllplp",
    "inquire_output": "lp",
    "failure": "lplp",
    "missing_ranks": "llplp",
    "variable_name": "llplp",
    "inquire_variable": "lsp",
    "variable_steps": "lsplp",
    "shape": "lslip",
    "count_blocks": "lslp",
    "inquire_block": "lsllp",
    "count_dimensions": "lsp",
    "dimension_name": "lslplp",
    "dimension_coordinate": "lslplp",
    "count_attributes_at": "llp",
    "attribute_name_at": "lllplp",
    "inquire_attribute_at": "lslppp",
    "read_attribute_at": "lslipl",
    "read_attribute_string_at": "lsllplp",
}


def locate() -> str:
    """Return $SHEAF_LIBRARY, the wheel's library, the checkout's, or a name for the system to look up."""
    name, package = "libsheaf.so.1", Path(__file__).resolve().parent
    places = [package / name]
    if package.parts[-3:-1] == ("bindings", "python"):
        places.append(package.parents[2] / "lib" / name)
    return os.environ.get("SHEAF_LIBRARY") or next((str(place) for place in places if place.exists()), name)


@functools.cache
def library() -> ctypes.CDLL:
    """Load it on first use, so that a process that has only imported the package may still fork."""
    try:
        loaded = ctypes.CDLL(locate())  # whose calls release the GIL
        loaded.sheaf_error_message.restype = c_char_p
        for name, letters in _SIGNATURES.items():
            getattr(loaded, "sheaf_" + name).argtypes = [_LETTERS[letter] for letter in letters]
    except (OSError, AttributeError) as error:
        raise Error(f"cannot load libsheaf ({error}): run make build, or set SHEAF_LIBRARY to its path") from None
    return loaded
