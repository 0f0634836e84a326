"""A method that was meant as a hook and misspelt would never be called, and nothing else would say so."""

import inspect
from collections.abc import Iterator
from difflib import get_close_matches
from types import CodeType
from typing import Any

from fx2d_gym.task.task import Task

_HOOKS = [name for name, member in vars(Task).items() if callable(member) and not name.startswith("_")]
_SPELLINGS = {name: name for name in _HOOKS} | {
    "observation": "observe",
    "termination": "terminated",
    "done": "terminated",
    "pre_step": "before_step",
    "post_step": "after_step",
}
SIMILARITY = 0.8


def check_hook_names(kind: type[Task]) -> None:
    """Refuse a method that nothing calls, and that has nearly a hook's name and that hook's number of arguments.

    It is left alone if the hook itself is defined beside it, or by a subclass.
    """
    defined: set[str] = set()
    own = [each for each in kind.__mro__ if each not in Task.__mro__]
    for owner in own:
        defined |= vars(owner).keys()
        for name, member in vars(owner).items():
            if name.startswith("_") or hasattr(Task, name) or not inspect.isfunction(member):
                continue
            for close in get_close_matches(name.lower(), _SPELLINGS, cutoff=SIMILARITY):
                hook = _SPELLINGS[close]
                alike = hook not in defined and _required(member) == _required(getattr(Task, hook))
                if alike and name not in _names_used(own, owner):
                    raise ValueError(
                        f"{owner.__name__}.{name} is not a hook, and nothing calls it. Did you mean {hook!r}? "
                        "If it is a helper, begin its name with an underscore"
                    )


def _required(function: Any) -> int:
    return sum(each.default is each.empty for each in inspect.signature(function).parameters.values())


def _names_used(classes: list[type], owner: type) -> set[Any]:
    """By the methods of these classes, and by the functions and the subclasses of `owner` in their modules."""
    methods = [function for each in classes for function in _functions(each)]
    beside = {id(each): each for method in methods for each in method.__globals__.values()}.values()
    modules = {method.__module__ for method in methods}
    others = [each for each in beside if inspect.isfunction(each) or (inspect.isclass(each) and owner in each.__mro__)]
    functions = [function for each in others if each.__module__ in modules for function in _functions(each)]
    return {name for function in methods + functions for name in _names(function.__code__)}


def _functions(holder: Any) -> Iterator[Any]:
    for member in vars(holder).values() if inspect.isclass(holder) else [holder]:
        inner: Any = member.fget if isinstance(member, property) else getattr(member, "func", member)
        if inspect.isfunction(function := inspect.unwrap(inner)):
            yield function


def _names(code: CodeType) -> Iterator[Any]:
    yield from code.co_names
    for constant in code.co_consts:
        yield from _names(constant) if isinstance(constant, CodeType) else [constant]
