"""Advice in the reader's own terms: flags at the command line, and keywords in Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_at_command_line = ContextVar("at_command_line", default=False)


@contextmanager
def as_flags() -> Iterator[None]:
    token = _at_command_line.set(True)
    try:
        yield
    finally:
        _at_command_line.reset(token)


def either(command_line: str, python: str) -> str:
    return command_line if _at_command_line.get() else python


def argument(name: str, value: Any = None) -> str:
    """Such as `--seeds 7` or `seeds=7`. Without a value, only its name."""
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return either(flag, f"`{name}`")
    return either(flag if value is True else f"{flag} {value}", f"{name}={value!r}")


def option(name: str, value: Any) -> str:
    """An option of the environment."""
    return either("--set ", "") + f"{name}={value}"


def run_of(command: str, task: str = "TASK") -> str:
    """The command or call that writes a run's folder."""
    return either(f"`fx2d {command} {task} --out DIR`", f"`fx2d_gym.{command}(task, out=folder)`")
