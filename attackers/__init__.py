"""Reward-poisoning attacks, their certificate, the poisoning wrappers and the audit."""
