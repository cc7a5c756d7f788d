"""Finds a name by its other spellings, as the library does."""

from __future__ import annotations

from typing import Any, TypeVar

from ._errors import MissingKeyError

Value = TypeVar("Value")


class Names(dict[str, Value]):
    """A dict whose keys are names as they were written.

    A name that it lacks stands for the only key that differs just in the slashes at its ends, so "T" finds "/T".
    """

    def _spellings(self, name: object) -> list[str]:
        if not isinstance(name, str):
            return []
        bare = name.strip("/")
        return [key for key in self if key.strip("/") == bare]

    def __missing__(self, name: str) -> Value:
        spellings = self._spellings(name)
        if len(spellings) > 1:
            raise MissingKeyError(f"{name!r} could be any of {spellings}, so give the exact name")
        if not spellings:
            raise MissingKeyError(f"{name!r} not found")
        return self[spellings[0]]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or len(self._spellings(name)) == 1

    def get(self, name: str, default: Any = None) -> Any:
        # An ambiguous name raises, because the default would pass for its value.
        return self[name] if super().__contains__(name) or self._spellings(name) else default
