"""Games, environments, policies and datasets. Importing this package registers the envs."""

from .dataset import Dataset as Dataset
from .files import *  # noqa: F403
from .game import MarkovGame as MarkovGame
from .game import Setting as Setting
from .games import *  # noqa: F403
from .labels import Labels as Labels
from .play import *  # noqa: F403
from .policy import Policy as Policy
from .steps import Transitions as Transitions
from .threats import *  # noqa: F403
