"""A benchmark's stored rows, with what says whether they still describe the code."""

import ast
import hashlib
import json
import platform
import shutil
import subprocess
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from publishing.catalog import APART, BENCHMARKS, PARTS

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "benchmarks/results"
SOURCE_SUFFIXES = ".py", ".yaml", ".xml", ".json", ".npz"
PACKAGES = "numba", "gymnasium", "envpool", "mujoco", "dm_control", "pymunk", "stable-baselines3", "sbx-rl", "crocoddyl"


@dataclass(frozen=True)
class Result:
    command: str
    hardware: str
    software: str
    commit: str
    sources: dict[str, str]
    """A checksum for each part that the figures depend on."""
    rows: list[dict[str, Any]]


def command(name: str) -> str:
    return f"python benchmarks/figures.py {name}"


def stored() -> list[str]:
    return [name for name in BENCHMARKS if (RESULTS / f"{name}.json").exists()]


def load(name: str) -> Result:
    return Result(**json.loads((RESULTS / f"{name}.json").read_text("utf-8")))


def save(name: str, result: Result) -> None:
    (RESULTS / f"{name}.json").write_text(json.dumps(asdict(result), indent=1, ensure_ascii=False) + "\n", "utf-8")


def empty_result(name: str) -> Result:
    """For this computer and the code as it is now."""
    installed = {each.name.lower(): each.version for each in metadata.distributions()}
    versions = [f"Python {platform.python_version()}", *(f"{p} {installed[p]}" for p in PACKAGES if p in installed)]
    listing = (line.partition(":") for line in _output("lscpu").splitlines())
    model = next((value.strip() for key, _, value in listing if key == "Model name"), platform.processor())
    hardware = f"{psutil.cpu_count()} {platform.machine()} cores ({model})"
    commit = _output("git", "describe", "--always", "--dirty", "--exclude=*")
    return Result(command(name), hardware, ", ".join(versions), commit, checksums(name, ROOT), [])


def changed(name: str) -> list[str]:
    """The parts that have changed since the stored result was measured."""
    before = load(name).sources
    return [part for part, now in checksums(name, ROOT).items() if before.get(part) != now]


def checksums(name: str, root: Path) -> dict[str, str]:
    def files(patterns: list[str]) -> set[Path]:
        found = (path for each in patterns for path in root.glob(f"{each}/**/*" if (root / each).is_dir() else each))
        return {path for path in found if path.suffix in SOURCE_SUFFIXES}

    def checksum(paths: set[Path]) -> str:
        # Sorted by content, so that moving a file changes nothing.
        return hashlib.sha256(b"".join(sorted(map(_digest, paths)))).hexdigest()[:12]

    apart = files(PARTS[APART])
    return {
        part: checksum(apart if part == APART else files(patterns) - apart)
        for part, patterns in BENCHMARKS[name].sources.items()
    }


@cache
def _digest(path: Path) -> bytes:
    """Python counts without its comments, docstrings, imports, layout and the wording of its errors."""
    content = path.read_bytes().replace(b"\r\n", b"\n")
    if path.suffix == ".py":
        content = ast.unparse(_Bare().visit(ast.parse(content))).encode()
    return hashlib.sha256(content).digest() if content else b""


class _Bare(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Raise):
            return ast.Raise()
        prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return None if prose or isinstance(node, ast.Import | ast.ImportFrom) else self.generic_visit(node)


def _output(*program: str) -> str:
    if not shutil.which(program[0]):
        return ""
    return subprocess.run(program, cwd=ROOT, capture_output=True, text=True).stdout.strip()
