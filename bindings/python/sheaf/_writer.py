"""Writing: a rank's part in a job."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from collections.abc import Sequence
from ctypes import CDLL, c_char_p
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._calls import call, number, wait
from ._communicator import Comm, opening
from ._convert import Path, as_array, c_text, packed, type_code
from ._errors import AbortedError, Error, UsageError
from ._handle import Handle
from ._library import STRING, STRING_ARRAY, library
from ._step import Step, c_seconds

_MODES = {"x": 0, "w": 1, "a": 2}
_DROP_SECONDS = 30  # the other ranks may never get as far as a forgotten writer's steps


class _Drop:
    """Ends a writer that was never closed, without a reference to it.

    Only a step or a close stores attributes. A close waits for the other ranks, calls the output
    complete and makes its export. So the writer is closed only to save attributes, and only if it is
    alone, has no export, and shows no sign of having failed. Any other is aborted, and so is one
    that has no step yet to put in the place of those that it replaces or rewinds.
    """

    def __init__(self) -> None:
        self.path = ""
        self.pid = os.getpid()
        self.closable = False  # it is alone, and has no export
        self.needed_steps = 0  # with fewer, a close would give up old steps for none
        self.in_step = False
        self.pending = False  # a step was left to the background
        self.unsaved: dict[str, None] = {}  # the names of the attributes since the last step, in order
        self._earlier_error = _uncaught_error()

    def disarm(self) -> None:
        """Note that the program itself ends the writer."""
        self.pending = False
        self.unsaved.clear()

    def __call__(self, handle: int) -> None:
        if os.getpid() != self.pid:
            return  # the writer is the parent's
        try:
            remarks = self._save(handle)
        finally:
            library().sheaf_abort(handle, b"its writer was never closed")
        if remarks:
            text = f"{self.path}: the writer was never closed, and {'; '.join(remarks)}"
            warnings.warn(text, RuntimeWarning, stacklevel=1)

    def _save(self, handle: int) -> list[str]:
        """Save what can be saved without waiting for long, and return what the user should hear."""
        remarks = []
        if self.pending:
            try:
                call("wait", handle, _DROP_SECONDS)
            except Error as error:
                remarks.append(f"steps may be lost: {error}")
        if not self.unsaved:
            return remarks
        names = list(self.unsaved)
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
        failed = remarks or self.in_step or _uncaught_error() is not self._earlier_error
        if failed or not self.closable or not self._has_steps(handle):
            return [*remarks, f"its last attributes are lost ({listed}): use close() or a with block"]
        try:
            call("close", handle)
        except Error as error:
            return [f"its last attributes may be lost ({listed}): {error}"]
        return [f"is closed now to keep its last attributes ({listed})"]

    def _has_steps(self, handle: int) -> bool:
        try:
            return number("steps", handle) >= self.needed_steps
        except Error:
            return False


def _uncaught_error() -> object:
    """Return the last exception that has reached the interpreter, if any has."""
    return getattr(sys, "last_value", None)


def _publish_export_claim() -> None:
    """Copy into os.environ the library's note that SHEAF_EXPORT is taken, for children that get a copy of that."""
    if os.environ.get("SHEAF_EXPORT"):
        getenv = CDLL(None).getenv
        getenv.restype = c_char_p
        if claim := getenv(b"SHEAF_EXPORT_TAKEN"):
            os.environb[b"SHEAF_EXPORT_TAKEN"] = claim


class Writer:
    """One rank of the job that writes an output. Opening returns when all ranks have joined.

    mode is "x" to create the output, "w" to replace it, or "a" to append to it, after rewinding
    to keep_steps if that is given. With "w", keep=3 leaves the last three outputs, as c.bp, c.1.bp
    and c.2.bp. The ranks are those of comm, an mpi4py communicator, or else the launcher's, unless
    rank and size are given. lease and join_timeout are in seconds. The options are those of sheaf.h.

    A with block closes the writer, or aborts it if an exception ends the block.
    """

    def __init__(
        self,
        path: Path,
        mode: Literal["x", "w", "a"] = "x",
        *,
        comm: Comm | None = None,
        keep: int | None = None,
        keep_steps: int | None = None,
        files: int | None = None,
        rank: int | None = None,
        size: int | None = None,
        job: str | None = None,
        group: str | None = None,
        allow_overlap: bool = False,
        exact_names: bool = False,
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
        options = {
            "keep": keep,
            "keep_steps": keep_steps,
            "files": files,
            "rank": rank,
            "size": size,
            "job": job,
            "group": group,
            "allow_overlap": allow_overlap,
            "exact_names": exact_names,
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
        with opening(comm) as collective:
            if mode not in _MODES:
                raise UsageError(f'mode must be "x", "w" or "a", not {mode!r}')
            function = "open_writer_on" if collective else "open_writer"
            self._handle = Handle(path, function, _MODES[mode], options=options, drop=self._drop, collective=collective)
        self._rank, self._size = self._handle.place()
        self._drop.path = self._handle.path
        self._drop.closable = self._size == 1 and export is None and not os.environ.get("SHEAF_EXPORT")
        if mode == "w" or keep_steps is not None:
            self._drop.needed_steps = self.steps + 1
        _publish_export_claim()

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
        """Set a string, a number, or a list of either, from the open or next step on.

        An attribute of the variable T is called "T/name". A bool is stored as a uint8 of 1 or 0.
        "T/constant" says whether T is a constant: see Variable.constant.
        """
        self._set_attribute(name, value)
        self._drop.unsaved[name] = None

    def _set_attribute(self, name: str, value: str | Sequence[str] | ArrayLike) -> None:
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
        if array.dtype.kind == "b":
            array = array.astype(np.uint8)
        function = "set_attribute_list" if array.ndim else "set_attribute"
        call(function, handle, key, type_code(name, array.dtype), packed(array).ctypes, array.size)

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

    def compress(self, name: str, level: int = 1, *, tolerance: float | None = None, digits: int | None = None) -> None:
        """Compress this rank's later puts of an array at a level from 1 to 9, or with 0 not at all.

        With an absolute tolerance or a number of significant digits, floats are first rounded within that bound,
        and compress far better. NaNs, infinities, zeros and the values that mark missing data stay exact.
        Set a marker that lies between real values on every rank, before the first put, or the step is refused.

        If no rank ever puts the name, close warns on stderr.
        """
        # ctypes would wrap a large number round to a valid one.
        if not isinstance(level, (int, np.integer)) or not 0 <= level <= 9:
            raise UsageError(f"{name}: the level of compression is a whole number from 0 to 9, not {level!r}")
        if digits is not None and (not isinstance(digits, (int, np.integer)) or not 1 <= digits <= 15):
            raise UsageError(f"{name}: the number of significant digits is a whole number from 1 to 15, not {digits!r}")
        if tolerance is not None and not isinstance(tolerance, (int, float, np.integer, np.floating)):
            raise UsageError(f"{name}: a tolerance is a finite number above 0, not {tolerance!r}")
        if tolerance is None and digits is None:
            call("set_compression", self._handle.id, c_text(name), int(level))
        else:
            bound = float(tolerance or 0), int(digits or 0)
            call("set_lossy_compression", self._handle.id, c_text(name), int(level), *bound)

    def step(self, *, wait: bool = True) -> Step:
        """Return the next step, for a with block. With wait=False it is written in the background."""
        return Step(self, wait)

    def wait(self, timeout: float | None = None) -> None:
        """Wait until no step is pending, or raise PendingError after timeout seconds.

        This, or else close, raises RefusedError for the refused steps that nobody has waited for.
        """
        wait(self._handle.id, "wait", self._handle.id, c_seconds(timeout))

    def close(self) -> None:
        """Wait for pending steps, for all ranks to close, and for the indexes and any export."""
        self._drop.disarm()
        self._handle.end("close")

    def abort(self, why: str) -> None:
        """Leave the job and drop the open step. The other ranks hear why. Committed steps stay."""
        if self._handle.open:
            self._drop.disarm()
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
