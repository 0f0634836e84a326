"""XML to elements that remember their lines, within the same kind of limits as YAML."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from fx2d_sim.spec.document import MAX_BYTES
from fx2d_sim.spec.values import SceneError

MAX_ELEMENTS = 200_000
MAX_DEPTH = 256
OFF = re.compile(r"none|false|disable|max|average|[0.\s]*")
"""A value that leaves an unknown feature off, or at its default."""


class Node(Element):
    path: Path
    line: int

    @property
    def label(self) -> str:
        return f"{self.tag} '{self.get('name')}'" if self.get("name") else f"<{self.tag}>"

    def error(self, problem: str) -> SceneError:
        return SceneError(f"{self.label} {problem}", place=f"{self.path}:{self.line}")


def nodes(elements: Any) -> list[Node]:
    return list(elements)


def read_xml(path: Path, max_bytes: int = MAX_BYTES) -> Node:
    """Prefixes such as `xacro:` stay part of a tag, since files often leave them undeclared."""
    with path.open("rb") as file:
        text = file.read(max_bytes + 1)
    if len(text) > max_bytes:
        raise SceneError(f"is larger than the limit of {max_bytes // 2**20} MiB", place=str(path))
    # MuJoCo and ROS allow "--" in a comment, and text before the declaration. XML does not.
    text = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", lambda comment: b"\n" * comment[0].count(b"\n"), text)
    text = re.sub(rb"\A(?:\xef\xbb\xbf)?(\s+)(<\?xml[^>]*>)", rb"\2\1", text)
    text = re.sub(
        rb"\A(<\?xml)\s[^>\n]*?(\sencoding[^>]*?)?\?>", rb'\1 version="1.0"\2?>', text
    )  # They ignore its typos.
    parser, builder, depth, total = expat.ParserCreate(), TreeBuilder(Node), 0, 0

    def fault(problem: str) -> SceneError:
        return SceneError(problem, place=f"{path}:{parser.CurrentLineNumber}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, total
        depth, total = depth + 1, total + 1
        if depth > MAX_DEPTH:
            raise fault(f"is nested deeper than the limit of {MAX_DEPTH} levels")
        if total > MAX_ELEMENTS:
            raise fault(f"has more than the limit of {MAX_ELEMENTS:,} elements")
        node: Any = builder.start(tag, attributes)
        node.path, node.line = path, parser.CurrentLineNumber

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_declaration(*declaration: Any) -> None:
        raise fault("declares an entity or a default in its DOCTYPE; write the values out")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse_declaration
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise fault(f"not valid XML: {expat.ErrorString(error.code)}") from None
    except LookupError as error:
        raise fault(f"not valid text: {error}; save the file as UTF-8") from None
    return nodes([builder.close()])[0]
