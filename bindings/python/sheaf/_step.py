"""A step that is being written, or is on its way."""

from __future__ import annotations

import struct
import weakref
from ctypes import byref, c_int, c_int64
from typing import TYPE_CHECKING, Any

from numpy import ndarray
from numpy.typing import ArrayLike, NDArray

from ._calls import PATIENCE, call, call_within, wait
from ._convert import Axes, as_array, c_list, c_text, enclosing_shape, packed
from ._errors import AbortedError, Error, PendingError, UsageError
from ._library import SWAPPED, library, try_put
from ._put import PACK, Put, check_lists, checked, slabs

if TYPE_CHECKING:
    from ._writer import Writer

_WRITTEN_AT_ONCE = 128 << 10  # the library only copies a smaller block, which is quick


def c_seconds(timeout: float | None) -> float:
    try:
        if timeout is None or float(timeout) >= 0:
            return -1 if timeout is None else float(timeout)
    except (TypeError, ValueError):
        pass
    raise UsageError(f"timeout takes a number of seconds from 0, not {timeout!r}")


class Step:
    """A step being written, from Writer.step.

    The end of its with block waits for all ranks, and after that no crash can lose the step.
    An exception in the block aborts the writer instead.

    With wait=False the block ends at once, unless the writer's buffer is full, and the step is
    safe only when its wait has returned, or the writer's wait or close.
    """

    def __init__(self, writer: Writer, wait: bool = True) -> None:
        self._writer, self._handle, self._open = writer, writer._handle, False
        self._waits, self._ended, self._pending = wait, False, 0
        self._failure: tuple[type[Error], str] | None = None

    @property
    def done(self) -> bool:
        """Whether the step has been acknowledged or has failed. wait says which."""
        done = c_int(self._ended)
        if self._pending:
            call("step_done", self._pending, byref(done))
        return bool(done.value)

    def wait(self, timeout: float | None = None) -> None:
        """Return once the step is acknowledged, or raise why it is not: PendingError after timeout seconds."""
        seconds = c_seconds(timeout)
        if not self._ended:
            raise UsageError("a step can be waited for only after its with block")
        if self._failure:
            raise self._failure[0](self._failure[1])
        if self._pending:
            wait(self._pending, "wait_step", self._pending, seconds)

    def put(
        self,
        name: str,
        value: ArrayLike | str,
        shape: Axes | None = None,
        start: Axes | None = None,
        *,
        joined: bool = False,
    ) -> None:
        """Add a number, a string or an array, which may change as soon as this returns.

        With shape, the array is a block of a global one, from start or else the origin. With
        joined, the ranks' rows are stacked into a global one. With neither it is a local array.
        """
        if not self._open:
            raise UsageError("a step takes values only inside its with block")
        array = value if type(value) is ndarray else as_array(name, value)
        # This takes most small arrays and numbers. What follows is for the others, and for errors.
        if self._try_put(self._id, name, array, shape, start, joined):
            return
        whole = corner = None
        try:
            pack = PACK[array.ndim]
            if shape is not None:
                shape = tuple(shape)
                whole = pack(*shape)
            if start is not None:
                start = tuple(start)
                corner = pack(*start)
            dtype = array.dtype
            put = checked(name, dtype, array.shape, whole, corner, bool(joined))
        except UsageError:
            raise
        except (TypeError, struct.error):
            check_lists(name, array.ndim, shape, start)
            raise
        key, code, axes, whole, corner, count, flags = put
        if code is None:
            call("put_string", self._handle.id, key, c_text(value if isinstance(value, str) else array.item(), name))
        elif array.nbytes >= _WRITTEN_AT_ONCE:
            self._put_large(put, array, joined or shape is not None)
        else:
            # For a small array, a copy costs less than asking NumPy for its address.
            cells = (array if dtype.isnative else packed(array)).tobytes()
            call("put", self._handle.id, key, code, cells, axes, whole, corner, count, flags)

    def _put_large(self, put: Put, array: NDArray[Any], divisible: bool) -> None:
        if memory := enclosing_shape(array):
            return self._put_within(put, array, memory, (0,) * put.axes, None)
        if not array.dtype.isnative:
            put = put._replace(flags=put.flags | SWAPPED)
        for row, slab in slabs(array) if divisible else [(0, array)]:
            self._put_within(put.of_rows(row, slab), slab, None, None, slab.strides)

    def _put_within(self, put: Put, array: NDArray[Any], *lists: tuple[int, ...] | None) -> None:
        """Put a large block, whose lists are the memory, the offset and the strides of sheaf_put_within."""
        args = (put.key, put.code, array.ctypes, put.axes, put.shape, put.start, put.cells)
        call_within("put_within", self._handle.id, *args, *map(c_list, lists), put.flags)

    def __enter__(self) -> Step:
        handle = self._handle.id
        call("begin_step" if self._waits else "begin_step_async", handle)
        self._id, self._try_put = handle, try_put()
        self._open, self._ended, self._pending = True, False, 0
        self._writer._drop.in_step = True
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._open, self._ended = False, True
        self._writer._drop.in_step = False
        self._failure = (AbortedError, f"{self._handle.path}: an exception ended the step")
        if error is not None:
            return self._writer._fail(error)
        try:
            self._end()
            self._writer._drop.unsaved.clear()
            self._failure = None
        except Error as failure:
            self._failure = (type(failure), str(failure))
            raise
        except BaseException as interruption:
            self._writer._fail(interruption)
            raise

    def _end(self) -> None:
        """End the step in this thread, since starting one for wait costs more than a small step does."""
        handle, pending = self._handle.id, c_int64()
        if self._waits:
            return call_within("end_step_within", handle)
        self._writer._drop.pending = True
        try:
            call("end_step_async_within", handle, PATIENCE, byref(pending))
        except PendingError:
            wait(handle, "end_step_async", handle, byref(pending))
        self._pending = pending.value
        # Not at exit, when a thread that still waits for the step would hold this up.
        free: Any = weakref.finalize(self, library().sheaf_close, pending.value)
        free.atexit = False
