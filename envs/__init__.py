"""Games, environments, policies and datasets. Importing this package registers the envs."""

from .collection import collect, every_play
from .data.dataset import Dataset
from .data.game import MarkovGame, Setting
from .data.observation_policy import ObservationPolicy
from .data.policy import Policy
from .files import TableOptions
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
from .interop import from_d3rlpy, from_epymarl, from_minari, from_ogmarl, to_d3rlpy, to_epymarl, to_minari, to_ogmarl
from .runtime import GymView, MarkovGameEnv, MarkovGameVectorEnv, Players, TupleView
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
from .values.labels import Labels
from .values.steps import Transitions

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
    "ObservationPolicy",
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
    "from_d3rlpy",
    "from_epymarl",
    "from_minari",
    "from_ogmarl",
    "matrix_game",
    "public_goods",
    "random_game",
    "register_game",
    "registered_envs",
    "to_d3rlpy",
    "to_epymarl",
    "to_minari",
    "to_ogmarl",
    "worst_case",
]
