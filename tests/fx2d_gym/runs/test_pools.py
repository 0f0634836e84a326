"""Workers, seen from outside the process that started them."""

import subprocess
import sys

from processes import all_end_with

PROGRAM = """
import os, time
from fx2d_gym.runs.pools import run_locally

def work():
    os.write(1, b"working\\n")
    time.sleep(120)

list(run_locally([work] * 2, 2))
"""


def test_workers_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE, text=True) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["working\n"] * 2
        assert all_end_with(parent)
