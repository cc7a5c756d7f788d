"""Writing: a rank's part in a job, and its steps."""

from __future__ import annotations

import contextlib
import warnings
import weakref
from collections.abc import Iterator, Sequence
from ctypes import byref, c_char_p, c_int, c_int64
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._calls import call, number, wait
from ._convert import Axes, Path, as_array, c_list, c_text, integers, is_packed, packed, type_code
from ._errors import AbortedError, Error, ForkedError, UsageError
from ._handle import Handle
from ._library import JOINED, NOW, STRING, STRING_ARRAY, library

_MODES = {"x": 0, "w": 1, "a": 2}
_WRITTEN_AT_ONCE = 128 << 10  # the library only copies a smaller block, which is quick
_SLAB_BYTES = 16 << 20
_DROP_SECONDS = 30  # the other ranks may never get as far as a forgotten writer's steps


class _Drop:
    """Ends a writer that was never closed, without a reference to it."""

    pending = False

    def __call__(self, handle: int) -> None:
        try:
            if self.pending:
                call("wait", handle, _DROP_SECONDS)
        except ForkedError:
            pass  # the steps are the parent's
        except Error as error:
            warnings.warn(f"a writer was never closed, and steps may be lost: {error}", RuntimeWarning, stacklevel=1)
        finally:
            library().sheaf_abort(handle, b"its writer was never closed")


def _seconds(timeout: float | None) -> float:
    try:
        if timeout is None or float(timeout) >= 0:
            return -1 if timeout is None else float(timeout)
    except (TypeError, ValueError):
        pass
    raise UsageError(f"timeout takes a number of seconds from 0, not {timeout!r}")


class Writer:
    """One rank of the job that writes an output. Opening returns when all ranks have joined.

    mode is "x" to create the output, "w" to replace it, or "a" to append to it, after rewinding
    to keep_steps if that is given. rank and size default to the launcher's. lease and join_timeout
    are in seconds. The options are those of sheaf.h.

    A with block closes the writer, or aborts it if an exception ends the block.
    """

    def __init__(
        self,
        path: Path,
        mode: Literal["x", "w", "a"] = "x",
        *,
        keep_steps: int | None = None,
        files: int | None = None,
        rank: int | None = None,
        size: int | None = None,
        job: str | None = None,
        group: str | None = None,
        allow_overlap: bool = False,
        durable: bool = False,
        no_sync: bool = False,
        finish_on_signal: bool = False,
        on_loss: Literal["abort", "wait", "continue"] | None = None,
        lease: float | None = None,
        join_timeout: float | None = None,
        export: Path | None = None,
        buffer: int | str | None = None,
        compression: int | None = None,
    ) -> None:
        if mode not in _MODES:
            raise UsageError(f'mode must be "x", "w" or "a", not {mode!r}')
        options = {
            "keep_steps": keep_steps,
            "files": files,
            "rank": rank,
            "size": size,
            "job": job,
            "group": group,
            "allow_overlap": allow_overlap,
            "durable": durable,
            "no_sync": no_sync,
            "finish_on_signal": finish_on_signal,
            "on_loss": on_loss,
            "lease": lease,
            "join_timeout": join_timeout,
            "export": export,
            "buffer": buffer,
            "compression": compression,
        }
        self._drop = _Drop()
        self._handle = Handle(path, "open_writer", _MODES[mode], options=options, drop=self._drop)
        self._rank, self._size = self._handle.place()

    @property
    def rank(self) -> int:
        """This process's place in the job, from 0."""
        return self._rank

    @property
    def size(self) -> int:
        """The number of ranks."""
        return self._size

    @property
    def steps(self) -> int:
        """The number of steps in the output or pending, and so that of the next one."""
        return number("steps", self._handle.id)

    def attribute(self, name: str, value: str | Sequence[str] | ArrayLike) -> None:
        """Set a string, a number, or a list of either. An attribute of the variable T is called "T/name"."""
        handle, key = self._handle.id, c_text(name)
        if isinstance(value, str):
            return call("set_attribute", handle, key, STRING, c_text(value, name), 1)
        array = as_array(name, value)
        if array.ndim > 1:
            raise UsageError(f"{name}: an attribute has at most one axis, not the shape {array.shape}")
        if array.dtype.kind == "U":
            # NumPy has made strings of any numbers among them, so the caller's own list counts.
            texts = [c_text(item, name) for item in (value if isinstance(value, Sequence) else array.flat)]
            return call("set_attribute", handle, key, STRING_ARRAY, (c_char_p * len(texts))(*texts), len(texts))
        call("set_attribute", handle, key, type_code(name, array.dtype), packed(array).ctypes, array.size)

    def fill(self, name: str, value: complex | np.number[Any], dtype: DTypeLike | None = None) -> None:
        """Set what a global array's unwritten cells read as, before its first put.

        dtype is the array's. It defaults to the value's own.
        """
        given = as_array(name, value)
        type_code(name, given.dtype)
        if given.ndim:
            raise UsageError(f"{name}: a fill value is one number")
        with np.errstate(all="ignore"):
            cell = as_array(name, given, dtype)
        overflows = np.isfinite(given) and not np.isfinite(cell)
        if overflows or (cell.dtype.kind in "iu" and cell.item() != given.item()):
            raise UsageError(f"{name}: {cell.dtype} cannot hold {value}")
        call("set_fill", self._handle.id, c_text(name), type_code(name, cell.dtype), packed(cell).ctypes)

    def compress(self, name: str, level: int) -> None:
        """Compress this rank's later puts of an array at a level from 1 to 9, or with 0 not at all."""
        # ctypes would wrap a large number round to a valid one.
        if not isinstance(level, (int, np.integer)) or not 0 <= level <= 9:
            raise UsageError(f"{name}: the level of compression is a whole number from 0 to 9, not {level!r}")
        call("set_compression", self._handle.id, c_text(name), int(level))

    def step(self, *, wait: bool = True) -> Step:
        """Return the next step, for a with block. With wait=False it is written in the background."""
        return Step(self, wait)

    def wait(self, timeout: float | None = None) -> None:
        """Wait until no step is pending, or raise PendingError after timeout seconds.

        This, or else close, raises RefusedError for the refused steps that nobody has waited for.
        """
        wait(self._handle.id, "wait", self._handle.id, _seconds(timeout))

    def close(self) -> None:
        """Wait for pending steps, for all ranks to close, and for the indexes and any export."""
        self._drop.pending = False
        self._handle.end("close")

    def abort(self, why: str) -> None:
        """Leave the job and drop the open step. The other ranks hear why. Committed steps stay."""
        if self._handle.open:
            self._drop.pending = False
            self._handle.ending = (AbortedError, f"the writer was aborted: {why}")
            self._handle.end("abort", why.replace("\0", " ").encode(errors="backslashreplace")[:1000])

    def _fail(self, cause: BaseException) -> None:
        with contextlib.suppress(Error):  # the cause is what the caller must see
            self.abort(f"{type(cause).__name__}: {cause}".removesuffix(": "))

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code and self._handle.open):
            self.close()
        else:
            self._fail(error)

    def __repr__(self) -> str:
        return f"<sheaf.Writer {self._handle.path!r}, rank {self.rank} of {self.size}>"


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
        seconds = _seconds(timeout)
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
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._open, self._ended = False, True
        self._failure = (AbortedError, f"{self._handle.path}: an exception ended the step")
        if error is not None:
            return self._writer._fail(error)
        try:
            self._end()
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
        weakref.finalize(self, library().sheaf_close, pending.value).atexit = False


def _slabs(array: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield an array whole, or by runs of rows if it must be rearranged, so that no copy of it is large.

    SHEAF_COLUMN_MAJOR would spare a Fortran-ordered array even that, but every reader would
    then see it transposed, and ranks whose arrays differ in order could make no step.
    """
    if is_packed(array) or array.nbytes <= _SLAB_BYTES:
        yield 0, array
        return
    rows = max(1, _SLAB_BYTES * len(array) // array.nbytes)
    for row in range(0, len(array), rows):
        yield row, array[row : row + rows]
