"""Moved to learners/inputs."""

from ...learners.inputs.targets import Restricted, Target, Unseen, on_target, resolve

__all__ = ["Restricted", "Target", "Unseen", "on_target", "resolve"]
