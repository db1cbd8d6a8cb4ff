"""Plots. Each function returns a matplotlib figure and opens no window."""
