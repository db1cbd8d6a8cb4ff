"""Keeping the clean rewards out of an env's infos."""

import re
from functools import lru_cache
from typing import Any


@lru_cache(1024)
def _names_a_reward(key: Any) -> bool:
    return re.search("reward|return|payoff", str(key), re.IGNORECASE) is not None


def without_rewards(info: Any) -> Any:
    """Return a copy of an info without the entries, at any depth, that report rewards.

    Those are the ones whose key says so, and the episode statistics of Gymnasium and Stable-Baselines3, which hold a
    return "r" and a length "l". What is dropped does not depend on the poison, so its absence tells nothing either.
    """
    if not isinstance(info, dict):
        return info
    kept = {}
    for key, value in info.items():
        if not _names_a_reward(key) and not (isinstance(value, dict) and "r" in value and "l" in value):
            kept[key] = without_rewards(value)
    return kept
