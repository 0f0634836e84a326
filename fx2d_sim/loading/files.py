"""Scene files and models, for everything that takes either."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fx2d_sim.spec.files import MODEL_SUFFIXES, read_spec
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import SceneError

if TYPE_CHECKING:
    from fx2d_sim.spec.importing.models import Imported

IMPORT_OPTIONS = ("motor", "lock", "plane", "accept_difference")


def split_options(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of an import, and the others."""
    options = {key: value for key, value in keywords.items() if key in IMPORT_OPTIONS}
    return options, {key: value for key, value in keywords.items() if key not in options}


def converted(path: Path, options: Mapping[str, Any]) -> "Imported | None":
    """A model's scene, which is still to be checked, or None for a scene file."""
    if path.suffix.lower() not in MODEL_SUFFIXES:
        for key in (key for key, value in options.items() if value):
            raise SceneError("is for an MJCF or URDF model; edit the scene file instead", key, place=str(path))
        return None
    # Late, so that only importing pays for its libraries.
    from fx2d_sim.spec.importing.models import convert
    from fx2d_sim.spec.importing.options import Options

    return convert(path, Options.of(options))


def check(imported: "Imported", worlds: int | None = None) -> None:
    """Refuse a scene that parts from MuJoCo, or note that if the user accepts it.

    It runs on the kernel that the caller is about to need: that of a batch of `worlds`, or else a `Scene`'s.
    """
    from fx2d_sim.loading.differences import difference

    if not (found := difference(imported, worlds)):
        return
    if not imported.options.accept_difference:
        advice = imported.options.advice(imported.path, accept_difference=True)
        raise SceneError(f"{found}. To use the scene all the same, run{advice}", place=str(imported.path))
    imported.note(found)


def load_spec(path: str | PathLike[str], worlds: int | None = None, **options: Any) -> SceneSpec:
    """From YAML, or from a model that passes `check`."""
    if not (imported := converted(Path(path), options)):
        return read_spec(path)
    check(imported, worlds)
    return imported.spec
