"""A step that is being written, or is on its way."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from ctypes import byref, c_int, c_int64
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from ._calls import call, wait
from ._convert import SLAB_BYTES, Axes, as_array, c_list, c_text, integers, is_packed, packed, type_code
from ._errors import AbortedError, Error, UsageError
from ._library import JOINED, NOW, library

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
        key = c_text(name)
        array = as_array(name, value)
        if shape is None and start is not None:
            raise UsageError(f"{name}: a start needs the shape of the global array")
        if joined and (shape is not None or array.ndim == 0):
            raise UsageError(f"{name}: a joined array has at least one axis, and no shape")
        whole = corner = None
        if shape is not None:
            whole = integers(shape, f"{name}: shape", array.ndim)
            corner = (0,) * array.ndim if start is None else integers(start, f"{name}: start", array.ndim)
            # The library would see this only at the last slab, with the others added.
            if any(first + count > length for first, count, length in zip(corner, array.shape, whole)):
                raise UsageError(f"{name}: a block of {array.shape} from {corner} does not fit in {whole}")
        if array.ndim == 0 and array.dtype.kind == "U":
            text = value if isinstance(value, str) else array.item()
            return call("put_string", self._handle.id, key, c_text(text, name))

        code, flags = type_code(name, array.dtype), NOW | (JOINED if joined else 0)
        for row, slab in _slabs(array) if joined or whole else [(0, array)]:
            at = corner and (corner[0] + row, *corner[1:])
            layout = (slab.ndim, c_list(whole), c_list(at), c_list(slab.shape))
            handle = self._handle.id
            if slab.nbytes < _WRITTEN_AT_ONCE:
                call("put", handle, key, code, packed(slab).ctypes, *layout, flags)
            else:
                wait(handle, "put", handle, key, code, packed(slab).ctypes, *layout, flags)

    def __enter__(self) -> Step:
        call("begin_step" if self._waits else "begin_step_async", self._handle.id)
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
        handle, pending = self._handle.id, c_int64()
        if self._waits:
            return wait(handle, "end_step", handle)
        self._writer._drop.pending = True
        wait(handle, "end_step_async", handle, byref(pending))
        self._pending = pending.value
        # Not at exit, when a thread that still waits for the step would hold this up.
        free: Any = weakref.finalize(self, library().sheaf_close, pending.value)
        free.atexit = False


def _slabs(array: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield an array whole, or by runs of rows if it must be rearranged, so that no copy of it is large.

    SHEAF_COLUMN_MAJOR would spare a Fortran-ordered array even that, but every reader would
    then see it transposed, and ranks whose arrays differ in order could make no step.
    """
    if is_packed(array) or array.nbytes <= SLAB_BYTES:
        yield 0, array
        return
    rows = max(1, SLAB_BYTES * len(array) // array.nbytes)
    for row in range(0, len(array), rows):
        yield row, array[row : row + rows]
