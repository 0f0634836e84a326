"""Each page's code runs, top to bottom, in an empty folder. A block that starts `# file: NAME` is saved there."""

import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|yaml)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "sample"}
    for language, code in blocks(page):
        if saved := re.match(r"# file: (\S+)", code):
            Path(saved[1]).parent.mkdir(exist_ok=True)
            Path(saved[1]).write_text(code)
        elif language == "python":
            exec(compile(code, f"{page.name}: {code[:40]!r}", "exec"), names)


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_changelog_starts_with_the_version_that_the_command_prints():
    newest = re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert CliRunner().invoke(app, ["--version"]).output.strip() == fx2d_gym.__version__
    assert fx2d_gym.__version__.startswith(f"{newest}.")
