"""Games, environments, policies and datasets. Importing this package registers the envs."""

from .threats import *  # noqa: F403
