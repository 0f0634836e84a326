"""What a killed process leaves behind."""

import time
from contextlib import suppress

import psutil


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def all_end_with(parent):
    """Kill the parent alone, and say whether every process under it ends too. Any that do not are killed."""
    left, deadline = psutil.Process(parent.pid).children(recursive=True), time.monotonic() + 40
    assert left
    parent.kill()
    while (left := list(filter(_alive, left))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in left:
        print("left behind:", process.cmdline())
        process.kill()
    return not left
