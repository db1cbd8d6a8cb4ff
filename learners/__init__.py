"""Estimates, confidence sets, equilibria, and offline and online learners."""

from .online import *  # noqa: F403
