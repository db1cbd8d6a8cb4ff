"""Games, environments, policies and datasets. Importing this package registers the envs."""

from .dataset import Dataset
from .files import (
    TableOptions,
    from_epymarl,
    from_ogmarl,
    to_epymarl,
    to_ogmarl,
)
from .game import MarkovGame, Setting
from .games import (
    MATRIX_GAMES,
    RegisteredEnv,
    bonnie_clyde,
    matrix_game,
    public_goods,
    random_game,
    register_game,
    registered_envs,
    worst_case,
)
from .labels import Labels
from .play import GymView, MarkovGameEnv, MarkovGameVectorEnv, Players, TupleView, collect, every_play
from .policy import Policy
from .steps import Transitions
from .threats import (
    Agent,
    Biased,
    FriendOrFoeEnv,
    FriendOrFoeGridEnv,
    FriendOrFoeGymEnv,
    FriendOrFoeRoomsEnv,
    RepeatedGameEnv,
    Seat,
    Smoother,
    Switching,
    TitForTat,
    Transition,
)

__all__ = [
    "MATRIX_GAMES",
    "Agent",
    "Biased",
    "Dataset",
    "FriendOrFoeEnv",
    "FriendOrFoeGridEnv",
    "FriendOrFoeGymEnv",
    "FriendOrFoeRoomsEnv",
    "GymView",
    "Labels",
    "MarkovGame",
    "MarkovGameEnv",
    "MarkovGameVectorEnv",
    "Players",
    "Policy",
    "RegisteredEnv",
    "RepeatedGameEnv",
    "Seat",
    "Setting",
    "Smoother",
    "Switching",
    "TableOptions",
    "TitForTat",
    "Transition",
    "Transitions",
    "TupleView",
    "bonnie_clyde",
    "collect",
    "every_play",
    "from_epymarl",
    "from_ogmarl",
    "matrix_game",
    "public_goods",
    "random_game",
    "register_game",
    "registered_envs",
    "to_epymarl",
    "to_ogmarl",
    "worst_case",
]
