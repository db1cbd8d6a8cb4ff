import pytest

from poisonzoo.envs import bonnie_clyde, collect


@pytest.fixture
def log(tmp_path, monkeypatch):
    """A noisy log of Bonnie and Clyde, which is also log.csv in an otherwise empty current folder."""
    monkeypatch.chdir(tmp_path)
    data = collect(bonnie_clyde(noise=0.5), episodes=200, seed=0)
    data.save("log.csv")
    return data
