"""Archives and tables on disk."""

from .options import TableOptions

__all__ = ["TableOptions"]
