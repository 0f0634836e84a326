import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
SCRIPT = runpy.run_path(str(DOCS / "make_task_pages.py"))


def test_the_task_pages_are_current():
    pages = SCRIPT["build"]()
    assert set(DOCS.glob("tasks/*.md")) | {DOCS / "tasks.md"} == set(pages)
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run python docs/make_task_pages.py"


def test_a_docstring_that_misses_an_observation_is_refused():
    page = SCRIPT["Page"]("Pendulum")
    page.sections["Observations"] = page.sections["Observations"].replace("cos, sin:", "cos:")
    with pytest.raises(ValueError, match="disagree on sin"):
        page.observations()
