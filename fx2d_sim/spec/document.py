"""YAML to dicts, lists and strings that remember their lines.

Scalars stay text, and the spec decides what each one means. So `1e-6` is a number where a
number belongs, and `on` or `007` is a name where a name belongs.
"""

from dataclasses import dataclass, field
from math import inf, nan
from typing import Any

import yaml

from fx2d_sim.spec.values import Keys, SceneError

MAX_BYTES = 16 * 2**20
MAX_VALUES = 2_000_000
"""With every alias written out."""
MAX_DEPTH = 32

_NO_KEY, _MERGE = object(), object()
_SPECIAL: dict[str, Any] = dict.fromkeys(("", "~", "null", "Null", "NULL")) | {
    sign + spelling: -value if sign == "-" else value
    for value, spellings in ((inf, (".inf", ".Inf", ".INF")), (nan, (".nan", ".NaN", ".NAN")))
    for spelling in spellings
    for sign in ("", "+", "-")
}
_TAGS = {None, "!"} | {f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "bool", "seq", "map")}


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read yet."""

    items: Any
    anchor: str | None = None
    values_before: int = 0
    key: Any = _NO_KEY
    lines: dict[str | int, int] = field(default_factory=dict)
    merged: list[dict[str, Any]] = field(default_factory=list)


class Document:
    def __init__(self, text: str | bytes, source: str) -> None:
        self.source = source
        self._lines: dict[int, tuple[Any, dict[str | int, int]]] = {}
        if len(text) > MAX_BYTES:
            raise self._error(f"is larger than the limit of {MAX_BYTES // 2**20} MiB", 1)
        try:
            self.data = self._build(text)
        except yaml.MarkedYAMLError as error:
            problem = " ".join(filter(None, (error.problem, error.context)))
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            advice = "check brackets and quotes, and use plain spaces, not tabs or no-break spaces"
            raise self._error(f"not valid YAML: {problem}; {advice}", line) from None
        except yaml.reader.ReaderError as error:
            line = (text if isinstance(text, bytes) else text.encode())[: error.position].count(b"\n") + 1
            raise self._error(f"not valid text: {error.reason}; save the file as UTF-8", line) from None

    def located(self, error: SceneError) -> SceneError:
        """The same error, with the file and the line of the deepest of its keys that the file has."""
        node, line, shown = self.data, 1, []
        for key in error.keys:
            if isinstance(node, dict) and isinstance(key, int):
                continue  # One block was written where a list of blocks is allowed.
            shown.append(key)
            _, lines = self._lines.get(id(node), (None, {}))
            node, line = (node[key], lines[key]) if key in lines else (None, line)
        return self._error(error.problem, line, tuple(shown))

    def _error(self, problem: str, line: int, keys: Keys = ()) -> SceneError:
        return SceneError(problem, *keys, place=f"{self.source}:{line}")

    def _build(self, text: str | bytes) -> Any:
        top = root = _Open([])
        stack: list[_Open] = []
        anchors: dict[str, tuple[Any, int]] = {}
        values = 0
        event: Any
        for event in iter(yaml.CSafeLoader(text).get_event, None):
            kind, line = type(event), event.start_mark.line + 1
            wants_key = top.key is _NO_KEY and type(top.items) is dict
            if getattr(event, "tag", None) not in _TAGS:
                raise self._error(f"the tag {event.tag} has no meaning in a scene; remove it", line)
            if kind is yaml.ScalarEvent:
                value, values = event.value, values + 1
                if not event.style:
                    value = (_MERGE if value == "<<" else value) if wants_key else _SPECIAL.get(value, value)
                if event.anchor:
                    anchors[event.anchor] = value, 1
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if len(stack) == MAX_DEPTH:
                    raise self._error(f"is nested deeper than the limit of {MAX_DEPTH} levels", line)
                stack.append(top)
                top = _Open({} if kind is yaml.MappingStartEvent else [], event.anchor, values)
                values += 1
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                value = self._close(top)
                if top.anchor:
                    anchors[top.anchor] = value, values - top.values_before
                line, top = next(iter(top.lines.values()), line), stack.pop()
            elif kind is yaml.AliasEvent:
                if event.anchor not in anchors:
                    raise self._error(f"this alias needs a complete &{event.anchor:.60} above it", line)
                value, size = anchors[event.anchor]
                values += size
            else:
                continue
            if values > MAX_VALUES:
                raise self._error(f"has more than the limit of {MAX_VALUES:,} values, counting aliases in full", line)
            self._store(top, value, line, stack)
        documents = [document for document in root.items if document is not None]
        if not documents:
            raise self._error("is empty; a scene needs at least 'entities:'", 1)
        if len(documents) > 1:
            raise self._error(f"should hold one scene; it holds {len(documents)} YAML documents", root.lines.get(1, 1))
        return documents[0]

    def _store(self, top: _Open, value: Any, line: int, stack: list[_Open]) -> None:
        if type(top.items) is list:
            top.lines[len(top.items)] = line
            top.items.append(value)
        elif top.key is _MERGE:
            blocks = value if isinstance(value, list) else [value]
            if not all(isinstance(block, dict) for block in blocks):
                raise self._error("'<<' merges only blocks of keys, as in '<<: *name'", line)
            top.merged += blocks
            top.key = _NO_KEY
        elif top.key is not _NO_KEY:
            top.items[top.key], top.key = value, _NO_KEY
        elif value is _MERGE:
            top.key = value
        elif not isinstance(value, str):
            raise self._error("a key should be a plain name", line)
        elif value in top.lines:
            keys = (*(outer.key for outer in stack if isinstance(outer.key, str)), value)
            raise self._error(f"duplicate key, first on line {top.lines[value]}; remove or rename one", line, keys)
        else:
            top.key, top.lines[value] = value, line

    def _close(self, node: _Open) -> Any:
        for block in node.merged:
            for key, line in self._lines[id(block)][1].items():
                if key not in node.items:
                    node.items[key], node.lines[key] = block[key], line  # type: ignore[index]
        # Holding the container keeps its id from being reused.
        self._lines[id(node.items)] = node.items, node.lines
        return node.items
