"""Finds a name by its other spellings, as the library does."""

from __future__ import annotations

from collections.abc import Iterator, KeysView
from functools import cached_property
from typing import Any, TypeVar

from ._errors import MissingKeyError

Value = TypeVar("Value")


class _Keys(KeysView[str]):
    """Keys whose "in" accepts other spellings, which that of a dict's own view does not."""

    def __repr__(self) -> str:
        return f"dict_keys({list(self)})"

    def __reversed__(self) -> Iterator[str]:
        return reversed(list(self))


class Names(dict[str, Value]):
    """A dict whose keys are names as they were written.

    If it lacks a name, a look-up ignores the slashes at the name's ends, so "T" finds "/T".
    """

    @cached_property
    def _slashed(self) -> dict[str, list[str]]:
        """The keys that have a slash at an end, by their spelling without."""
        slashed: dict[str, list[str]] = {}
        for key in self:
            if isinstance(key, str) and key != key.strip("/"):
                slashed.setdefault(key.strip("/"), []).append(key)
        return slashed

    def _spellings(self, name: object) -> list[str]:
        if not isinstance(name, str):
            return []
        bare = name.strip("/")
        return [key for key in (*self._slashed.get(bare, ()), bare) if dict.__contains__(self, key)]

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

    def pop(self, name: str, *default: Any) -> Any:
        if super().__contains__(name) or not self._spellings(name):
            return super().pop(name, *default)
        self[name]  # raises if the name is ambiguous
        return super().pop(self._spellings(name)[0])

    def __delitem__(self, name: str) -> None:
        self.pop(name)

    def keys(self) -> Any:
        return _Keys(self)

    def copy(self) -> Names[Value]:
        return Names(self)
