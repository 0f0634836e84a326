"""A method, such as PPO or a fit's search, is known by its code, less all that cannot change a result.

A probe of its behaviour would hold for one computer only, since the C library and BLAS round differently on another.
"""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from fx2d_gym.rollouts.checksums import checksum

PACKAGE = Path(__file__).parents[1]
_SILENT = {"annotation", "returns", "type_comment", "ctx", "kind", "simple", "exc", "cause"}


@cache
def code_checksum(*modules: str, within: tuple[str, ...] = (), without: tuple[str, ...] = ()) -> str:
    """Of modules such as "learners.ppo", and of all that they import from the folders `within`, however indirectly."""
    trees, waiting = {}, list(modules)
    for name in waiting:
        file = PACKAGE.joinpath(*name.split(".")).with_suffix(".py")
        if name not in trees and name not in without and (name in modules or file.exists()):
            trees[name] = ast.parse(file.read_bytes())
            imports = [node for node in ast.walk(trees[name]) if isinstance(node, ast.ImportFrom)]
            found = [
                each for node in imports for each in (node.module, *(f"{node.module}.{a.name}" for a in node.names))
            ]
            waiting += [
                each for each in (str(each).removeprefix("fx2d_gym.") for each in found) if each.startswith(within)
            ]
    return syntax_checksum(list(trees.values()))


def syntax_checksum(trees: list[ast.Module]) -> str:
    """Without comments, docstrings, annotations, imports and what is raised. The code's own names are numbered."""
    own, numbers = {name for tree in trees for name in _shared_names(tree)}, dict[str, int]()
    tokens: list[Any] = []

    def visit(node: ast.AST, local: list[str] | None) -> None:
        outer = local
        if local is None and isinstance(node, ast.FunctionDef):
            local = _local_names(node)
        tokens.append("Assign" if isinstance(node, ast.AnnAssign) else type(node).__name__)
        for field, value in ast.iter_fields(node):
            is_name = field in ("id", "arg", "name", "attr")
            scope = outer if field in ("id", "name") or isinstance(node, ast.arg) else None
            for item in () if field in _SILENT else value if isinstance(value, list) else [value]:
                if not isinstance(item, ast.AST):
                    if is_name and scope and item in scope:
                        item = "local", scope.index(item)
                    elif is_name and item in own:
                        item = "own", numbers.setdefault(item, len(numbers))
                    tokens.append(item)
                elif not _does_nothing(item):
                    tokens.append(field.removesuffix("s"))  # an annotated assignment has one `target`
                    visit(item, local)
        tokens.append(")")

    for tree in trees:
        visit(tree, None)
    return checksum([tokens])


def _does_nothing(node: ast.AST) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Import | ast.ImportFrom)


def _local_names(function: ast.FunctionDef) -> list[str]:
    names = (_defined(node) for node in ast.walk(function) if node is not function and not hasattr(node, "attr"))
    return list(dict.fromkeys(filter(None, names)))


def _shared_names(node: ast.AST, in_function: bool = False) -> Iterator[str]:
    """The constants, functions, classes and attributes that this code defines."""
    if (name := _defined(node)) and (isinstance(node, ast.Attribute) or not in_function):
        yield name
    for child in ast.iter_child_nodes(node):
        yield from _shared_names(child, in_function or isinstance(node, ast.FunctionDef))


def _defined(node: Any) -> str | None:
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
        return node.id if isinstance(node, ast.Name) else node.attr
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    return node.arg if isinstance(node, ast.arg) else None
