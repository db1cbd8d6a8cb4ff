"""Offline learners that generalise over each agent's own observations: linear features and small networks."""

from .features import Features, RandomFeatures
from .fitted_q import FittedQ
from .neural_q import NeuralQ

__all__ = ["Features", "FittedQ", "NeuralQ", "RandomFeatures"]
