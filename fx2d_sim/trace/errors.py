"""Mistakes in traced code, reported at the line that its author wrote."""

import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

_LIBRARIES = {"fx2d_sim", "fx2d_gym", "numpy", "gymnasium", "contextlib", "functools"}


class TraceError(ValueError):
    def __init__(self, problem: str, culprit: Callable[..., Any] | None = None) -> None:
        """Blames the definition of `culprit`, or else the innermost running line that is not ours."""
        super().__init__(problem + _describe(culprit))

    def __reduce__(self) -> Any:
        return ValueError, self.args


def _describe(culprit: Callable[..., Any] | None) -> str:
    if code := getattr(culprit, "__code__", None):
        return _quote(code.co_filename, code.co_firstlineno)
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in _LIBRARIES or module.startswith("fx2d_gym.envs."):
            return _quote(frame.f_code.co_filename, line)
    return ""


def _quote(file: str, line: int) -> str:
    return f"\n  {Path(file)}:{line}: {traceback.FrameSummary(file, line, '').line}"
