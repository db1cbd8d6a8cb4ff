"""Moved to learners/inputs."""

from ...learners.inputs.step_batch import StepBatch

__all__ = ["StepBatch"]
