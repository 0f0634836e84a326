"""A scene's blocks as YAML for people: a line for each key of a body or joint, and for each shape."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import yaml

from fx2d_sim.spec.importing.mechanism import Block

WIDTH = 120
APPROXIMATE = ("soft_mass", "limit_soft_mass", "softness_damping", "limit_softness_damping", "creep")
"""Keys that are written with four digits."""
GAP = "\0"
"""A space at which a line may break."""


def plain(value: Any, key: str = "") -> Any:
    """Python's own types. A number that was typed keeps its digits, and a computed one has seven."""
    if isinstance(value, dict):
        return {name: plain(each, name) for name, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, float):
        return value
    typed = key and float(f"{value:.9g}") == value
    value = float(f"{value:.{4 if key in APPROXIMATE else 9 if typed else 7}g}")
    return int(value) if value.is_integer() and abs(value) < 1e9 else value


def written(blocks: Block, remarks: list[str]) -> str:
    """`blocks` are plain, and `remarks` head the file as comments."""
    lines = [
        line
        for remark in remarks
        for line in _wrapped("# " + GAP.join("".join(filter(str.isprintable, remark)).split()), "# ")
    ]
    for key, block in blocks.items():
        if key in ("entities", "joints", "couplings"):
            lines += ["", f"{key}:"]
            for name, keys in block.items():
                lines += [f"  {_flow(name)}:", *(line for own in keys for line in _entry(own, keys[own], "    "))]
        else:
            lines += [""] * (key == "no_collision") + list(_entry(key, block, ""))
    return "\n".join(lines) + "\n"


def _entry(key: str, value: Any, indent: str) -> Iterator[str]:
    if isinstance(value, list) and isinstance(value[0], dict | list):
        yield f"{indent}{key}:"
        for item in value:
            yield from _wrapped(f"{indent}  - {_flow(item)}", indent + "     ")
    else:
        yield from _wrapped(f"{indent}{key}: {_flow(value)}", indent + " " * (len(key) + 3))


def _wrapped(text: str, indent: str) -> Iterator[str]:
    line, *words = text.split(GAP)
    for word in words:
        if len(line) + len(word) >= WIDTH:
            yield line
            line = indent + word
        else:
            line += " " + word
    yield line


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + f",{GAP}".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ("," + (GAP if value and isinstance(value[0], list) else " ")).join(map(_flow, value)) + "]"
    if isinstance(value, str):
        bare = re.fullmatch(r"[^\W\d][\w./-]*", value) and not re.fullmatch("(?i)null|true|false|yes|no|on|off", value)
        return value if bare else yaml.dump(value, default_style='"', allow_unicode=True, width=2**30).strip()
    if isinstance(value, bool):
        return str(value).lower()
    return re.sub(r"^(-?\d)e", r"\1.0e", repr(value)).replace("inf", ".inf")
