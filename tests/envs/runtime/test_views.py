"""The Gymnasium views of envs whose agents have masks or finish early, and copies of envs without a seed."""

import pickle

import pytest
import supersuit

from poisonzoo.envs import GymView, MarkovGameEnv, Policy, TupleView, collect, random_game
from support.foreign import Walk, with_an_early_leaver


@pytest.mark.parametrize("others", [None, (1, 1), Policy.from_actions([[[1, 1]] * 9])])
def test_gym_view_plays_on_after_another_agent_has_finished(others):
    view = GymView(with_an_early_leaver(), "walker_0", others)
    view.reset(seed=0)
    assert [view.step(1)[1:4] for _ in range(4)] == [(1, False, False)] * 3 + [(1, False, True)]


def test_gym_view_ends_with_its_own_agent():
    view = GymView(with_an_early_leaver(), "walker_1")
    view.reset(seed=0)
    assert view.step(1)[2] is True
    with pytest.raises(ValueError, match="call reset"):
        view.step(1)


def test_tuple_view_keeps_a_finished_agent_still():
    view = TupleView(with_an_early_leaver())
    view.reset()
    assert [view.step((1, 1))[:4] for _ in range(4)] == [
        ((1, 1), [1, 1], False, False),
        ((2, 1), [1, 0], False, False),
        ((0, 1), [1, 0], False, False),
        ((1, 1), [1, 0], False, True),
    ]


def test_tuple_view_passes_masks_on():
    def offer(env, seen, paid, ended, cut, infos):
        infos["walker_1"]["action_mask"] = [0, 1]

    view = TupleView(Walk(meddle=offer))
    view.reset()
    assert view.step((0, 0))[4] == {"action_mask": (None, [0, 1])}
    played = collect(view, episodes=20, seed=0).actions[:, 1:]
    assert (played[..., 0].min(), played[..., 1].min()) == (0, 1)


def test_copies_of_an_env_without_a_seed_draw_their_own_numbers():
    env = supersuit.pettingzoo_env_to_vec_env_v1(MarkovGameEnv(random_game(noise=0.5)))
    copies = supersuit.concat_vec_envs_v1(env, 3)
    copies.reset()
    assert len(set(copies.step([0] * 6)[1])) == 6
    view = GymView(Walk(actions=Walk().space, length=40), "walker_1")
    walks = []
    for twin in (pickle.loads(pickle.dumps(view)), view):
        twin.reset()
        walks.append([twin.step(0)[0] for _ in range(40)])
    assert walks[0] != walks[1]
