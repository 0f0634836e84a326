"""Mistakes in traced code, reported at the line that its author wrote."""

import inspect
import re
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


class UnknownAttributeError(TraceError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


def explained(what: str, rule: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Call a rule, and turn what NumPy or Python says of its arguments into an error at the user's line."""
    try:
        return rule(*args, **keywords)
    except TraceError:
        raise
    except (TypeError, ValueError, IndexError) as error:
        problem = re.sub(r"^\S+\(\) ", "it ", str(error)).rstrip(". ")
        raise TraceError(f"{what} cannot run on a world's values with these arguments: {problem}.") from error


def _describe(culprit: Callable[..., Any] | None) -> str:
    if code := getattr(culprit, "__code__", None):
        return _quote(code.co_filename, code.co_firstlineno)
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        module = frame.f_globals.get("__name__", "")
        if module.startswith("fx2d_gym.cli"):  # Beyond a command there is only the parser of its flags.
            break
        if module.partition(".")[0] not in _LIBRARIES or module.startswith("fx2d_gym.envs."):
            return _quote(frame.f_code.co_filename, line)
    return ""


def _quote(file: str, line: int) -> str:
    return f"\n  {Path(file)}:{line}: {traceback.FrameSummary(file, line, '').line}"
