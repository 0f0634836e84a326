"""Scene files, in and out."""

from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from fx2d_sim.spec.atomic import write_atomically
from fx2d_sim.spec.document import MAX_BYTES, Document
from fx2d_sim.spec.scene import FORMAT_VERSION, SceneSpec
from fx2d_sim.spec.values import SceneError

MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro")


def parse_spec(text: str | bytes, source: str = "<text>", folder: Path | None = None) -> SceneSpec:
    """`source` names the text in errors, and image paths are relative to `folder`."""
    document = Document(text, source)
    try:
        return SceneSpec.of(document.data, folder)
    except SceneError as error:
        raise document.located(error) from None


def read_spec(path: str | PathLike[str]) -> SceneSpec:
    """From YAML. `fx2d_sim.loading` also takes an MJCF or URDF model."""
    with Path(path).open("rb") as file:
        return parse_spec(file.read(MAX_BYTES + 1), str(path), Path(path).parent)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def format_spec(spec: SceneSpec, folder: Path | None = None) -> str:
    """YAML that parses to an equal spec, with image paths relative to `folder`."""
    data = {"version": FORMAT_VERSION} | spec.model_dump(exclude_defaults=True, context=folder)
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def write_spec(spec: SceneSpec, path: str | PathLike[str]) -> None:
    """An existing file is replaced whole or not at all."""
    write_atomically(Path(path), format_spec(spec, Path(path).parent))
