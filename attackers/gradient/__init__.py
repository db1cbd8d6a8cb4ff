"""Attacks that spend a `Budget` by following the gradient of a linear learner's Q values."""
