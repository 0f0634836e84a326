"""A task's own words as the names and the comments of a C file."""

import re
import unicodedata
from collections.abc import Sequence

LONGEST_NAME = 40
"""C99 tells names apart by their first 63 characters, and some of those go to the prefix."""
DOT_ABOVE = "\u0307"


def comment(text: str) -> str:
    """Printable text without *, ? and the backslash, which could end a comment, make a trigraph or join lines."""
    text = unicodedata.normalize("NFKC", text.replace("π", "pi").replace("±", "+-"))
    return "".join(each if each.isprintable() and each not in "*?\\" else "_" for each in text)


def macro_names(names: Sequence[str]) -> list[str]:
    """Each name in ASCII capitals. One that is taken gains its index, and the names in plain ASCII choose first."""
    chosen: dict[int, str] = {}
    for index in sorted(range(len(names)), key=lambda i: not names[i].isascii()):
        spelt = "".join(map(_spelt, unicodedata.normalize("NFKC", names[index]))).upper()
        name = "_".join(re.findall("[A-Z0-9]+", spelt))[:LONGEST_NAME] or str(index)
        while name in chosen.values():
            name += f"_{index}"
        chosen[index] = name
    return [chosen[index] for index in range(len(names))]


def _spelt(character: str) -> str:
    """θ is THETA, é is E and ẋ is X_DOT. A letter of any other script is its code point."""
    parts = unicodedata.normalize("NFD", character)
    base, dot = parts[0], " DOT " if DOT_ABOVE in parts else ""
    if greek := re.fullmatch(r"GREEK \w+ LETTER (\w+)", unicodedata.name(base, "")):
        return f" {greek[1].replace('LAMDA', 'LAMBDA')} {dot}"
    if base.upper().isascii():
        return base + dot
    return f" U{ord(character):04X} " if base.isalnum() else dot or " "
