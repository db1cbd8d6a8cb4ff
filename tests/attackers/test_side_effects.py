"""What an attack leaves behind in its process: no child, no changed setting and no stray warning."""

import os
import select
import signal
import subprocess
import sys

import gymnasium
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from poisonzoo.attackers import attack, restrict
from poisonzoo.attackers.solvers.threads import one_blas_thread
from poisonzoo.envs import collect
from poisonzoo.learners import Confidence

# The child is stopped as soon as it reads its problem, so it can end only because its parent does.
PARENT = """
import signal, subprocess, time
from poisonzoo.attackers import Cost, attack
from poisonzoo.attackers.solvers import tuning
from poisonzoo.envs import bonnie_clyde
from poisonzoo.learners import Confidence

def stop(child, problem):
    child.stdin.write(b"N0" * 2**20)  # More than a pipe holds, of pickle's instructions to do nothing.
    child.send_signal(signal.SIGSTOP)
    print(child.pid, flush=True)
    time.sleep(60)

subprocess.Popen.communicate = stop
tuning.IN_PROCESS_WORK = 0
attack(bonnie_clyde(), ("D", "C"), confidence=Confidence(0.1, 0.1), cost=Cost(2))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can wait for another process's child")
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_solvers_child_ends_with_its_parent(ending):
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, text=True) as parent:
        child = os.pidfd_open(int(parent.stdout.readline()))
        getattr(parent, ending)()
    has_ended = select.select([child], [], [], 5)[0]
    if not has_ended:
        signal.pidfd_send_signal(child, signal.SIGKILL)
    os.close(child)
    assert has_ended


def test_solves_that_overlap_give_blas_its_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first = one_blas_thread()
    second = one_blas_thread()
    with one_blas_thread():
        pass  # It loads SciPy's BLAS, which the limit below must reach too.
    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def test_descent_with_free_states_raises_no_warning(recwarn):
    data = collect(gymnasium.make("FrozenLake8x8-v1"), episodes=300, seed=0)
    result = attack(data, restrict((1,), data), confidence=Confidence(0.1, 0.1), method="descent")
    assert result.certificate.holds
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]
