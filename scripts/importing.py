"""Finding a user's code from the text "module:name", as commands and sweep files give it."""

import pkgutil
import re
import sys
from typing import Any


def is_import_path(value: object) -> bool:
    """Return whether `value` is text of the form module:name."""
    return isinstance(value, str) and bool(re.fullmatch(r"[^\W\d][\w.]*:[^\W\d][\w.]*", value))


def search_folder(folder: str = "") -> None:
    """Let imports find a module in `folder`, by default the current one, if no installed module has its name."""
    if folder not in sys.path:
        sys.path.append(folder)


def imported(text: str) -> Any:
    """Return what module:name refers to. The module is installed, or in the current folder."""
    search_folder()
    try:
        return pkgutil.resolve_name(text)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise ValueError(f"cannot import {text}: {error}") from None
