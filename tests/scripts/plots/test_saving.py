import pytest

from poisonzoo.scripts.plots import save_figure
from poisonzoo.scripts.plots.style import new_figure


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_write_that_fails_leaves_the_old_picture(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    figure, path = new_figure(1, 1, "title"), tmp_path / f"old.{suffix}"
    save_figure(figure, path)
    old, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save_figure(figure, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]
