"""Moved to learners/inputs."""

from ...learners.inputs.resolved_target import ResolvedTarget

__all__ = ["ResolvedTarget"]
