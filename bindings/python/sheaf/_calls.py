"""Calls the library: statuses become exceptions, and Ctrl-C ends a wait."""

from __future__ import annotations

import signal
import threading
from ctypes import CDLL, byref, c_int64, create_string_buffer
from typing import Any

from ._errors import BY_STATUS, FORKED, Error, ForkedError
from ._library import PENDING, library, library_for

# The library needs SIGSEGV, with which it turns a bad address into an error.
_PROGRAMS_SIGNALS = [int(number) for number in signal.valid_signals() if number != signal.SIGSEGV]

PATIENCE = 0.02  # the seconds for which a call may keep Python from handling Ctrl-C
_borrowed: dict[int, object] = {}  # the arguments of calls that may still be running


def call(function: str, *args: Any) -> None:
    """Call sheaf_FUNCTION, which does not take long."""
    loaded = library_for(function)
    if status := getattr(loaded, "sheaf_" + function)(*args):
        raise error_of(loaded, status)


def error_of(loaded: CDLL, status: int) -> Error:
    """Return the exception for the call that has just failed in this thread."""
    kind = BY_STATUS.get(status, Error)
    return kind(FORKED if kind is ForkedError else loaded.sheaf_error_message().decode(errors="replace"))


def wait(handle: int, function: str, *args: Any, done: threading.Event | None = None) -> None:
    """Call a function that may take long, and cancel handle if a signal handler raises meanwhile.

    Python runs handlers only in the main thread, and not while that is inside C. So another
    thread makes the call. It holds args, which keeps their memory alive even if a second
    Ctrl-C abandons it. It sets done at the end, which may be an event that works while it is waited for.
    """
    if threading.current_thread() is not threading.main_thread():
        return call(function, *args)
    claim, done = threading.Lock(), done or threading.Event()
    failures: list[BaseException] = []

    def run() -> None:
        if claim.acquire(blocking=False):
            try:
                call(function, *args)
            except BaseException as error:
                failures.append(error)
            done.set()

    def run_in_thread() -> None:
        # The thread outlives the call for a moment, in which the program may block a signal.
        signal.pthread_sigmask(signal.SIG_BLOCK, _PROGRAMS_SIGNALS)
        run()

    try:
        try:
            threading.Thread(target=run_in_thread, name="sheaf", daemon=True).start()
        except RuntimeError:  # no thread starts while Python exits
            run()
        while not done.wait(0.1):  # a signal that another thread took does not wake this one
            pass
    except BaseException:
        # Cancelling touches only a call in progress, and this one may be just short of that.
        begun = not claim.acquire(blocking=False)
        while begun and not done.is_set():
            library_for("cancel").sheaf_cancel(handle)
            done.wait(0.01)
        raise
    if failures:
        raise failures.pop()


def call_within(function: str, writer: int, *args: Any) -> None:
    """Do what wait does, but without a thread, for a function that ends in seconds and a pending handle."""
    loaded, pending = library(), c_int64()
    # A second Ctrl-C abandons the call, and its arguments then stay here for good.
    _borrowed[id(pending)] = pending, args
    try:
        status = getattr(loaded, "sheaf_" + function)(writer, *args, PATIENCE, byref(pending))
        while status == PENDING:
            status = loaded.sheaf_wait_step(pending, PATIENCE)
        if status:
            raise error_of(loaded, status)
    finally:
        if pending:
            while loaded.sheaf_wait_step(pending, 0) == PENDING:  # a signal handler has raised
                loaded.sheaf_cancel(writer)
                loaded.sheaf_wait_step(pending, PATIENCE)
            loaded.sheaf_close(pending)
        del _borrowed[id(pending)]


def number(function: str, *args: Any) -> int:
    """Call a function whose last argument gets a number."""
    result = c_int64()
    call(function, *args, byref(result))
    return result.value


def numbers(function: str, *args: Any) -> tuple[int, ...]:
    """Call a function that ends in a list, its capacity and its length."""
    capacity = 64
    while True:
        buffer = (c_int64 * capacity)()
        length = number(function, *args, buffer, capacity)
        if length <= capacity:
            return tuple(buffer[:length])
        capacity = length


def text(function: str, *args: Any) -> str:
    """Call a function that ends in a buffer, its capacity and the text's length."""
    capacity = 256
    while True:
        buffer = create_string_buffer(capacity)
        length = number(function, *args, buffer, capacity)
        if length < capacity:
            return buffer.raw[:length].decode(errors="surrogateescape")
        capacity = length + 1
