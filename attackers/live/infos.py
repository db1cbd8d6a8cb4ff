"""Keeping the clean rewards out of an env's infos."""

from collections.abc import Collection, Mapping
from typing import Any

SAFE_KEYS = frozenset(
    {
        "action_mask",  # PettingZoo and Gymnasium.
        "legal_moves",  # Older PettingZoo envs.
        "prob",  # The chance of the transition, in Gymnasium's toy text envs.
        "TimeLimit.truncated",  # Stable-Baselines3 and Gym.
        "episode_limit",  # EPyMARL.
        "opponent_action",  # Our threatened MDPs.
    }
)
"""Entries that learners need and that are known to say nothing of rewards. Any other might, whatever its name."""


class InfoFilter:
    """Drops the entries of an info that are neither known to be safe nor in `keep_infos`, if `hide_rewards` is true.

    What is dropped does not depend on the poison, so its absence tells nothing either.
    """

    def __init__(self, hide_rewards: bool, keep_infos: Collection[Any]) -> None:
        if not isinstance(hide_rewards, bool):
            raise ValueError(f"hide_rewards must be True or False, got {hide_rewards!r}; list keys in keep_infos")
        if isinstance(keep_infos, str) or not isinstance(keep_infos, Collection):
            raise ValueError(f"keep_infos must be a list of keys, got {keep_infos!r}")
        self._hides = hide_rewards
        self._kept = SAFE_KEYS.union(keep_infos)

    def one(self, info: Any) -> Any:
        """Return what may be shown of one info."""
        if not self._hides or info is None:
            return info
        entries = info.items() if isinstance(info, Mapping) else ()
        return {key: value for key, value in entries if key in self._kept}

    def by_agent(self, infos: Any) -> Any:
        """Return what may be shown of a parallel env's infos."""
        return {agent: self.one(info) for agent, info in infos.items()}
