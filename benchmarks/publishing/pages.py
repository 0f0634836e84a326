"""Fill in what stands between `<!-- figure NAME -->` and `<!-- end -->` in the README and the manual.

NAME is a benchmark, for its table; `BENCHMARK; start of a row; column`, for one cell; or a function of views.py.
"""

import re
from pathlib import Path

from publishing import views
from publishing.catalog import BENCHMARKS
from publishing.results import ROOT, load
from publishing.tables import cell, with_origin

OPENING = re.compile(r"(?<!`)<!-- figure ")
FIGURE = re.compile(OPENING.pattern + r"([^\n>]+) -->(?:(?!<!--).)*<!-- end -->", re.DOTALL)


def figure(name: str) -> str:
    if ";" in name:
        return cell(*name.split("; "))
    return with_origin(load(name).rows, name) if name in BENCHMARKS else getattr(views, name)()


def filled(page: Path) -> str:
    def fill(marked: re.Match[str]) -> str:
        text = figure(marked[1])
        gap = "\n\n" * ("\n" in text)
        return f"<!-- figure {marked[1]} -->{gap}{text}{gap}<!-- end -->"

    text, count = FIGURE.subn(fill, page.read_text("utf-8"))
    if count != len(OPENING.findall(text)):
        raise ValueError(f"A figure in {page} has no <!-- end -->")
    return text


def outdated() -> dict[Path, str]:
    """The right text of each page that differs from the stored results."""
    pages = {page: filled(page) for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))}
    return {page: text for page, text in pages.items() if text != page.read_text("utf-8")}
