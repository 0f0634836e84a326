"""The manual's figures are the stored results. A result that is out of date is listed, and fails nothing."""

import ast
import symtable
from dataclasses import replace

import figures
import pytest
import typer
from publishing import pages, results
from publishing.catalog import APART, BENCHMARKS, PARTS, Benchmark


def test_every_page_shows_the_stored_results():
    assert [page.name for page in pages.outdated()] == [], "Run make figures"


def test_every_stored_result_has_a_benchmark_that_exists():
    assert {path.stem for path in results.RESULTS.iterdir()} == set(results.stored())
    for each in BENCHMARKS.values():
        code = ast.parse((results.ROOT / each.sources["benchmark"][0]).read_text("utf-8"))
        assert each.function.partition(":")[2] in [getattr(node, "name", "") for node in code.body]


def test_what_one_benchmark_imports_from_another_is_there():
    """They are read and not imported, since most need a peer that the tests do not install."""
    folder, missing = results.ROOT / "benchmarks", []
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and (source := folder / f"{node.module.replace('.', '/')}.py").exists():
                names = symtable.symtable(source.read_text("utf-8"), source, "exec").get_identifiers()
                missing += [(path.name, each.name) for each in node.names if each.name not in names]
    assert missing == []


def test_every_source_that_is_watched_exists():
    assert [each for patterns in PARTS.values() for each in patterns if not any(results.ROOT.glob(each))] == []


@pytest.fixture
def project(tmp_path, monkeypatch):
    """One benchmark, which reports the constant in engine/solver.py, and one page that shows it."""
    for name, text in {
        "engine/solver.py": "SWEEPS = 4\n",
        "benchmarks/sweeping.py": "def rows(tasks=None):\n    yield {'Case': 'Hopper', 'Sweeps': read()}\n",
        "README.md": "<!-- figure sweeps --><!-- end -->\n\nIt takes <!-- figure sweeps; Hop; Sweeps -->?<!-- end -->.",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "benchmarks")
    monkeypatch.setattr("sweeping.read", lambda: (tmp_path / "engine/solver.py").read_text().split()[-1], raising=False)
    monkeypatch.setitem(PARTS, "toy", ["engine"])
    monkeypatch.setitem(BENCHMARKS, "sweeps", Benchmark("sweeping:rows", ("toy",)))
    monkeypatch.setattr(results, "RESULTS", tmp_path)
    for module in results, pages:
        monkeypatch.setattr(module, "ROOT", tmp_path)
    figures.main(["sweeps"])
    return tmp_path


def rewrite(project, text):
    (project / "engine/solver.py").write_text(text)
    results._digest.cache_clear()


def test_a_change_of_code_is_listed_until_it_is_measured(project, capsys):
    rewrite(project, "SWEEPS = 8\n")
    figures.main()
    assert "figures.py sweeps" in capsys.readouterr().out.partition("1 of 1 results are out of date")[2]
    assert "| Hopper | 4 |" in (project / "README.md").read_text()
    figures.main(stale=True)
    assert "0 of 1 results" in capsys.readouterr().out
    page = (project / "README.md").read_text()
    assert "| Hopper | 8 |" in page and "-->8<!-- end -->." in page


def test_comments_imports_and_a_files_name_outdate_nothing(project):
    rewrite(project, '"""The solver."""\n\nimport math\n\nSWEEPS = (4)  # enough\n')
    (project / "engine/solver.py").rename(project / "engine/sweeps.py")
    assert results.changed("sweeps") == []


def test_files_that_are_set_apart_outdate_only_the_benchmarks_that_name_them(project, monkeypatch):
    monkeypatch.setitem(PARTS, APART, ["engine/rare.py"])
    monkeypatch.setitem(BENCHMARKS, "rare", Benchmark("sweeping:rows", ("toy", APART)))
    figures.main(["rare"])
    (project / "engine/rare.py").write_text("LINKS = 2\n")
    assert (results.changed("sweeps"), results.changed("rare")) == ([], [APART])


def test_a_trial_or_a_failure_keeps_the_stored_result(project):
    stored = results.load("sweeps")
    rewrite(project, "SWEEPS = 8\n")
    figures.main(["sweeps"], task=["Hopper"])
    rewrite(project, "")
    with pytest.raises(SystemExit, match="keep their stored results: sweeps"):
        figures.main(["sweeps"])
    with pytest.raises(typer.BadParameter, match="sweps is no benchmark"):
        figures.main(["sweps"])
    assert results.load("sweeps") == stored


def test_a_marker_that_leads_nowhere_is_refused(project):
    results.save("sweeps", replace(results.load("sweeps"), rows=[{"Case": "Walker", "Sweeps": "4"}]))
    with pytest.raises(ValueError, match=r"no single row Hop with a column Sweeps"):
        pages.outdated()
    (project / "README.md").write_text("<!-- figure sweeps -->\nProse.\n<!-- figure sweeps --><!-- end -->")
    with pytest.raises(ValueError, match="has no <!-- end -->"):
        pages.outdated()


def test_the_wording_of_an_error_outdates_nothing_but_its_condition_does(project):
    rewrite(project, "if 1 > 2:\n    raise ValueError('Too many')\nSWEEPS = 4\n")
    figures.main(["sweeps"])
    rewrite(project, "if 1 > 2:\n    raise ValueError('Too many sweeps')\nSWEEPS = 4\n")
    assert results.changed("sweeps") == []
    rewrite(project, "if 1 > 3:\n    raise ValueError('Too many sweeps')\nSWEEPS = 4\n")
    assert results.changed("sweeps") == ["toy"]
