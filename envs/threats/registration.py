"""Registers the envs of this package with PettingZoo and Gymnasium."""

from functools import partial
from typing import Any

import gymnasium
import pettingzoo
from pettingzoo.utils.conversions import parallel_to_aec

from .boxes import FriendOrFoeGymEnv
from .grid import FriendOrFoeGridEnv, FriendOrFoeRoomsEnv
from .repeated import FriendOrFoeEnv, RepeatedGameEnv

TWO_PLAYER_ENVS: dict[str, Any] = {
    "FriendOrFoe-v0": FriendOrFoeEnv,
    "RepeatedGame-v0": RepeatedGameEnv,
}
GYMNASIUM_ENVS: dict[str, Any] = {
    "FriendOrFoe-v0": FriendOrFoeGymEnv,
    "FriendOrFoeGrid-v0": FriendOrFoeGridEnv,
    "FriendOrFoeRooms-v0": FriendOrFoeRoomsEnv,
}


def _aec(parallel: Any, **options: Any) -> Any:
    return parallel_to_aec(parallel(**options))


for name, parallel in TWO_PLAYER_ENVS.items():
    pettingzoo.register("parallel", f"poisonzoo/{name}", parallel)
    pettingzoo.register("aec", f"poisonzoo/{name}", partial(_aec, parallel))
for name, single in GYMNASIUM_ENVS.items():
    # These envs check their own use, so they come without Gymnasium's checking wrappers.
    gymnasium.register(
        f"poisonzoo/{name}", f"{single.__module__}:{single.__name__}", order_enforce=False, disable_env_checker=True
    )
