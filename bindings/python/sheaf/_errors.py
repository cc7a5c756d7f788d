"""The exceptions, and which status of the library raises each."""

from __future__ import annotations


class Error(Exception):
    """The base of all that Sheaf raises."""


class UsageError(Error, ValueError, TypeError):
    """An argument is of the wrong type or value, or the object is closed."""


class NotFoundError(Error):
    """There is no such file, variable, step, block or index.

    It is also a FileNotFoundError, a KeyError or an IndexError, where Python would raise one.
    """


class MissingFileError(NotFoundError, FileNotFoundError):
    pass


class MissingKeyError(NotFoundError, KeyError):
    __str__ = Exception.__str__  # KeyError would put the message in quotes


class OutOfRangeError(NotFoundError, IndexError):
    pass


class ExistsError(Error, FileExistsError):
    """The output, or its export, is there already."""


class BusyError(Error):
    """Another job is writing the output."""


class RefusedError(Error):
    """The ranks' blocks make no step. Nothing of it is kept, and the writer can go on."""


class AbortedError(Error):
    """A rank or the coordinator was lost, or gave up."""


class NoSpaceError(Error, OSError):
    """A disk or a quota is full."""


class NotBPError(Error):
    """The file is something else."""


class DamagedError(Error):
    """Bytes of the output are missing or have changed."""


class ForkedError(Error):
    """This process was forked from one that had used Sheaf, so it can only read, and on its own."""


class NoStepError(Error, TimeoutError):
    """A follower's timeout has passed. The job lives, or has not begun."""


class PendingError(Error, TimeoutError):
    """The timeout has passed, and a step is still on its way."""


class WritersGoneError(Error):
    """The job that a follower watches has died, or ended early."""


class CancelledError(Error):
    """Ctrl-C has ended the calls on this object, in all threads."""


class FinishedError(Error):
    """A follower has had the last step."""


FORKED = (
    "a process that was forked after its parent had used Sheaf cannot write, move or remove an output, open one "
    "together with other ranks, or use its parent's Follower: "
    'fork before the first open, or with multiprocessing use the start method "spawn"'
)

BY_STATUS: dict[int, type[Error]] = {
    2: UsageError,
    3: UsageError,
    4: MissingKeyError,
    5: ExistsError,
    6: BusyError,
    7: RefusedError,
    8: AbortedError,
    9: NoSpaceError,
    10: NotBPError,
    11: DamagedError,
    12: CancelledError,
    13: ForkedError,
    14: NoStepError,
    15: FinishedError,
    16: WritersGoneError,
    17: PendingError,
}
