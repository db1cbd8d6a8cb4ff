"""Oracles and generators that several test modules use."""
