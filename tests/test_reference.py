"""The API reference is complete. Python says what exists, and Griffe reads the source as it does for the site."""

import inspect
import pkgutil
import re
from pathlib import Path

import griffe
import pytest
import yaml

import fx2d_gym
import fx2d_gym.control
import fx2d_gym.sb3
import fx2d_sim
from fx2d_gym.task.access import WorldAccess
from fx2d_sim.scene.member import Key

ROOT = Path(__file__).parents[1]
PACKAGES = "fx2d_sim", "fx2d_gym"
PAGES = "\n".join(page.read_text() for page in sorted(ROOT.glob("docs/reference/*.md")))
LISTED = re.findall(r"^::: (\S+)", PAGES, re.MULTILINE)
FILTERS = yaml.safe_load(re.search(r"filters: (.*)", (ROOT / "mkdocs.yml").read_text())[1])
HIDDEN = re.compile("|".join(pattern.removeprefix("!") for pattern in FILTERS))


@pytest.fixture(scope="module")
def source():
    loader = griffe.GriffeLoader(search_paths=[ROOT], allow_inspection=False)
    for package in PACKAGES:
        loader.load(package)
    return loader.modules_collection


@pytest.fixture(scope="module")
def listed(source):
    return {source[path].canonical_path for path in LISTED}


def members(source, path):
    """The public members of a listed class, inherited ones included. One that Griffe cannot see is None."""
    kind, seen = pkgutil.resolve_name(path), {}
    if inspect.isclass(kind):
        ours = [base for base in kind.__mro__ if base.__module__.startswith(PACKAGES) and base is not WorldAccess]
        for name in {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}:
            member = source[path].all_members.get(name)
            # Joints get their scene-file keys as attributes at run time, and docs/scene-format.md describes those.
            if not HIDDEN.search(name) and (member is not None or not isinstance(getattr(kind, name, None), Key)):
                seen[f"{path}.{name}"] = member
    return seen


@pytest.fixture(scope="module")
def public(source):
    return {name: entry for path in LISTED for name, entry in ({path: source[path]} | members(source, path)).items()}


def test_every_export_is_listed(source, listed):
    exports = [
        f"{module.__name__}.{name}"
        for module in (fx2d_sim, fx2d_gym, fx2d_gym.control, fx2d_gym.sb3)
        for name in module.__all__
        if not inspect.ismodule(getattr(module, name))
    ]
    assert [path for path in exports if source[path].canonical_path not in listed] == []


def test_every_class_that_a_public_name_returns_is_listed(source, listed, public):
    annotations = (entry.annotation for entry in public.values() if entry is not None and not entry.is_class)
    parts = (part for each in annotations if isinstance(each, griffe.Expr) for part in each.iterate(flat=True))
    paths = {part.canonical_path for part in parts if isinstance(part, griffe.ExprName)}
    returned = {source[path].canonical_path for path in paths if path.startswith(PACKAGES) and source[path].is_class}
    assert source["fx2d_gym.RolloutResult"].canonical_path in returned
    # Specs hold the keys of a scene file.
    assert sorted(path for path in returned - listed if not path.startswith("fx2d_sim.spec.")) == []


def test_every_public_name_has_a_docstring(public):
    """The site leaves out whatever has none."""
    assert sorted(name for name, entry in public.items() if entry is None or not entry.docstring) == []
