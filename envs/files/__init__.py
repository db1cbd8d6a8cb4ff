"""Archives and tables on disk."""

from . import forks  # noqa: F401  It must be loaded before any fork, to notice it.
from .options import TableOptions

__all__ = ["TableOptions"]
