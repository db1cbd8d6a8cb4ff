"""The former home of `Group`."""

from poisonzoo.scripts.cli.option_groups import Group

__all__ = ["Group"]
