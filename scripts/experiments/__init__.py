"""Experiments that compute the papers' results, to set beside the published ones."""
