"""Running the command line in this process."""

import contextlib
import io
import json
import shlex
from dataclasses import dataclass

from poisonzoo.scripts.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(name):
            raise AssertionError(f"{name} is not JSON")

        return json.loads(self.out, parse_constant=refuse)


def run(line, status=0):
    """Run `poisonzoo LINE`, and check its exit status."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(shlex.split(line))
        except SystemExit as end:
            done = Run(end.code, out.getvalue(), err.getvalue())
    assert done.status == status, done
    return done
