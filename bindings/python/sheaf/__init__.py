"""Write and read ADIOS BP outputs, alone or as one rank of many.

Each rank writes its block, and anyone reads any part:

    with sheaf.Writer("heat.bp") as w, w.step() as s:
        s.put("T", block, shape=(40, 40), start=(20 * w.rank, 0))

    with sheaf.Reader("heat.bp") as r:
        row = r["T"][0, 3, :]
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ._array import Array
from ._errors import (
    AbortedError,
    BusyError,
    DamagedError,
    Error,
    ExistsError,
    ForkedError,
    NoSpaceError,
    NoStepError,
    NotBPError,
    NotFoundError,
    PendingError,
    RefusedError,
    UsageError,
    WritersGoneError,
)
from ._outputs import move, remove
from ._query import Matches
from ._reader import Follower, Reader
from ._step import Step
from ._variable import Block, Variable
from ._writer import Writer

__all__ = [
    "AbortedError",
    "Array",
    "Block",
    "BusyError",
    "DamagedError",
    "Error",
    "ExistsError",
    "Follower",
    "ForkedError",
    "Matches",
    "NoSpaceError",
    "NoStepError",
    "NotBPError",
    "NotFoundError",
    "PendingError",
    "Reader",
    "RefusedError",
    "Step",
    "UsageError",
    "Variable",
    "Writer",
    "WritersGoneError",
    "move",
    "remove",
]

# Tracebacks and pickles then use the names that are promised.
for _name in __all__:
    globals()[_name].__module__ = __name__

if TYPE_CHECKING:
    from . import h5ad as h5ad
    from . import h5pack as h5pack
    from . import matrix as matrix
else:

    def __getattr__(name: str) -> ModuleType:
        """Imports a layout's reader at its first use, since only those need h5py."""
        if name in ("h5ad", "h5pack", "matrix"):
            return importlib.import_module("." + name, __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
