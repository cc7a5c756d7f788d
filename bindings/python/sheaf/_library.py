"""Finds libsheaf, and declares what sheaf.h does."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
import threading
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Callable, cast

from ._errors import Error
from ._fork import Copier

DEFAULT = -1
MAX_AXES = 32
STRING, STRING_ARRAY = 9, 12
JOINED, NOW, SWAPPED = 2, 4, 8
_FORKED, PENDING = 13, 17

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


class QueryScope(ctypes.Structure):
    _fields_ = [
        *((name, c_int64) for name in ("first_step", "steps", "limit")),
        *((name, POINTER(c_int64)) for name in ("start", "count")),
        *((name, c_int32) for name in ("axes", "shown_count")),
        ("shown", POINTER(c_char_p)),
    ]


class MatchesInfo(ctypes.Structure):
    _fields_ = [("count", c_int64), ("columns", c_int64), ("axes", c_int32), ("local", c_int32)]


# A letter for each argument. A handle is an l.
_LETTERS = {"i": c_int, "l": c_int64, "d": c_double, "s": c_char_p, "p": c_void_p}
_READING = {
    "close": "l",
    "cancel": "l",
    "options": "p",
    "set_option": "lss",
    "place": "lpp",
    "steps": "lp",
    "memory_limit": "p",
    "open_reader": "sp",
    "bookmark": "lplp",
    "reopen": "sp",
    "share": "lippp",
    "follow": "sp",
    "next_step": "ldp",
    "read": "lsllipppipl",
    "read_inside": "lsllipppippp",
    "read_string": "lsllplp",
    "query": "lspp",
    "inquire_matches": "lp",
    "match_places": "lpppl",
    "match_column": "llpplp",
    "match_values": "llipl",
    "inquire_output": "lp",
    "failure": "lplp",
    "missing_ranks": "llplp",
    "variable_name": "llplp",
    "inquire_variable": "lsp",
    "variable_steps": "lsplp",
    "is_constant": "lsp",
    "shape_changes": "lsp",
    "shape": "lslip",
    "count_blocks": "lslp",
    "inquire_block": "lsllp",
    "describe": "lsiplp",
    "count_variable_attributes": "lsp",
    "variable_attribute_name": "lsliplp",
    "count_attributes_at": "llp",
    "attribute_name_at": "lllplp",
    "inquire_attribute_at": "lslppp",
    "read_attribute_at": "lslipl",
    "read_attribute_string_at": "lsllplp",
}
# A forked child cannot make these calls. It would act in the name of its parent's rank, with its parent's locks.
_WRITING = {
    "open_writer": "silp",
    "open_writer_on": "psilp",
    "open_reader_on": "pslp",
    "decline_open": "ps",
    "begin_step": "l",
    "put": "lsipipppi",
    "put_within": "lsipippppppidp",
    "put_string": "lss",
    "end_step_within": "ldp",
    "begin_step_async": "l",
    "end_step_async": "lp",
    "end_step_async_within": "ldp",
    "wait": "ld",
    "wait_step": "ld",
    "step_done": "lp",
    "set_attribute": "lsipl",
    "set_attribute_list": "lsipl",
    "set_fill": "lsip",
    "set_compression": "lsi",
    "set_lossy_compression": "lsidi",
    "abort": "ls",
    "move": "ssil",
    "remove": "sl",
    "open_together": "slp",
}


def locate() -> str:
    """Return $SHEAF_LIBRARY, the wheel's library, the checkout's, or a name for the system to look up."""
    name, package = "libsheaf.so.1", Path(__file__).resolve().parent
    places = [package / name]
    if package.parts[-3:-1] == ("bindings", "python"):
        places.append(package.parents[2] / "lib" / name)
    return os.environ.get("SHEAF_LIBRARY") or next((str(place) for place in places if place.exists()), name)


def _declared(loaded: ctypes.CDLL) -> ctypes.CDLL:
    loaded.sheaf_error_message.restype = c_char_p
    for name, letters in (_READING | _WRITING).items():
        getattr(loaded, "sheaf_" + name).argtypes = [_LETTERS[letter] for letter in letters]
    return loaded


class _Process:
    """The libraries that this process has loaded. Their calls release the GIL."""

    def __init__(self) -> None:
        self.forks = 0  # between the first import and this process
        self.lock = threading.RLock()  # a finalizer may need the library while its thread holds this
        self.original: ctypes.CDLL | None = None
        self.copier: Copier | None = None
        self.working: ctypes.CDLL | None = None

    def before_fork(self) -> None:
        if self.copier:
            self.copier.prepare()

    def after_fork(self) -> None:
        self.forks, self.lock, self.working = self.forks + 1, threading.RLock(), None


process = _Process()
os.register_at_fork(before=process.before_fork, after_in_child=process.after_fork)


def library() -> ctypes.CDLL:
    """Return the library itself. It is loaded on first use, so a child that is forked before that can also write."""
    if process.original is None:
        try:
            loaded = _declared(ctypes.CDLL(locate()))
        except (OSError, AttributeError) as error:
            raise Error(f"cannot load libsheaf ({error}): run make build, or set SHEAF_LIBRARY to its path") from None
        process.copier, process.original = Copier(loaded), loaded
    return process.original


@functools.cache
def try_put() -> Callable[..., bool]:
    """Return the built-in function of bindings/c/python.c, or else one that leaves every put to the caller."""
    if sys.implementation.name == "cpython":
        with contextlib.suppress(ValueError, SystemError):  # ctypes raises these for a null object
            return cast(Callable[..., bool], ctypes.PYFUNCTYPE(ctypes.py_object)(("sheaf_python_try_put", library()))())
    return lambda *_: False


def library_for(function: str) -> ctypes.CDLL:
    """Return the library in which to call a function. In a forked child, reading takes a copy."""
    if function in _WRITING:
        return library()
    if process.working is None:
        with process.lock:
            if process.working is None:
                original = library()
                is_dead = original.sheaf_cancel(0) == _FORKED
                process.working = _declared(process.copier.load()) if is_dead and process.copier else original
    return process.working
