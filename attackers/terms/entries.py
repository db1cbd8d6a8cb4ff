"""Nesting one set of stored entries inside another, by a prefix on their names."""

from collections.abc import Mapping
from typing import Any


def prefixed(prefix: str, entries: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries with `prefix` before each name."""
    return {prefix + name: value for name, value in entries.items()}


def under(prefix: str, entries: Mapping[str, Any]) -> dict[str, Any]:
    """Undo `prefixed`, leaving out the other entries."""
    return {name.removeprefix(prefix): value for name, value in entries.items() if name.startswith(prefix)}
