"""Accounts of an attack: its facts, the harm that it does, and a page with both."""
