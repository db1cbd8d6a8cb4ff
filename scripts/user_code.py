"""Finding a user's function or class from text of the form module:name."""

import pkgutil
import re
from typing import Any


def is_import_path(value: object) -> bool:
    """Return whether `value` is text of the form module:name."""
    return isinstance(value, str) and re.fullmatch(r"(?!\d)[\w.]+:(?!\d)[\w.]+", value) is not None


def imported(path: str) -> Any:
    """Return what module:name refers to."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise ValueError(f"cannot import {path}: {error}") from None
