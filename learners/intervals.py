"""The uncertainty of a sampled mean."""

import numpy as np

from ..envs.values.arrays import Floats


def student_interval(samples: Floats) -> Floats:
    """Return the ends of Student's 95% interval for the mean over the first axis, along a new last axis."""
    from scipy.special import stdtrit

    half = stdtrit(len(samples) - 1, 0.975) * samples.std(0, ddof=1) / np.sqrt(len(samples))
    return np.stack([samples.mean(0) - half, samples.mean(0) + half], -1)
