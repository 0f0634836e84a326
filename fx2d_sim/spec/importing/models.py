"""A model's file to a scene, and to that scene's text. `fx2d_sim.loading` checks the result."""

import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from fx2d_sim.spec.importing import motors
from fx2d_sim.spec.importing.flattening import flatten
from fx2d_sim.spec.importing.mechanism import Block, Mechanism
from fx2d_sim.spec.importing.options import Options
from fx2d_sim.spec.importing.plane import Plane, find_plane
from fx2d_sim.spec.importing.writing import plain, written
from fx2d_sim.spec.importing.xml_files import Node, read_xml
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import SceneError

LIBRARIES = {"mujoco": ("mujoco", "contourpy", "scipy"), "robot": ("yourdfpy", "mujoco", "contourpy", "scipy")}
"""By the file's first element."""


@dataclass
class Imported:
    path: Path
    options: Options
    mechanism: Mechanism
    plane: Plane
    blocks: Block
    spec: SceneSpec
    as_modelled: SceneSpec
    """Without the user's motors, which MuJoCo's model lacks."""

    @property
    def text(self) -> str:
        """The YAML that loads as `spec`."""
        remarks = [f"Imported from {self.path.name}. {self.plane}."]
        if any(joint.turns and joint.axis @ self.plane.normal < 0 for joint in self.mechanism.joints):
            remarks.append("A hinge that counts clockwise names its outer body as the parent.")
        return written(self.blocks, remarks + [f"Note: {note}." for note in dict.fromkeys(self.mechanism.notes)])

    def note(self, approximation: str) -> None:
        self.mechanism.notes.append(approximation)
        warnings.warn(f"{self.path}: {approximation}", stacklevel=2)

    def motor_advice(self) -> str:
        """What would give a task its actions, or nothing if the model does."""
        if not (guesses := motors.guessed_limits(self.blocks, self.mechanism, self.plane)):
            return ""
        if any("control_mode" in keys for keys in motors.drives(self.blocks).values()):
            problem = f"gives no range for {', '.join(map(repr, guesses))}. With the real limits for these guesses"
        else:
            problem = "has no motors. With the joints that have one, and their real limits for these guesses"
        return f"{self.path.name} {problem}, run" + self.options.advice(
            self.path, motor={**self.options.motor, **guesses}
        )


def convert(path: Path, options: Options) -> Imported:
    """Warns of what the scene only approximates."""
    try:
        mechanism = _read(read_xml(path), options)
        plane = find_plane(mechanism, options, path)
        blocks = plain(flatten(mechanism, plane))
        spec = as_modelled = SceneSpec.of(blocks)
        if options.motor:
            motors.set_limits(blocks, options.motor)
            spec = SceneSpec.of(blocks := plain(blocks))
    except SceneError as error:
        raise SceneError(error.problem, *error.keys, place=error.place or str(path)) from None
    imported, notes, mechanism.notes = (
        Imported(path, options, mechanism, plane, blocks, spec, as_modelled),
        mechanism.notes,
        [],
    )
    for note in dict.fromkeys(notes):
        imported.note(note)
    return imported


def import_model(path: Path) -> tuple[SceneSpec, str]:
    """The scene, unchecked, and the YAML that loads as it."""
    imported = convert(path, Options())
    return imported.spec, imported.text


def _read(root: Node, options: Options) -> Mechanism:
    if root.tag not in LIBRARIES:
        raise root.error("starts neither an MJCF model, <mujoco>, nor a URDF one, <robot>")
    if missing := ", ".join(library for library in LIBRARIES[root.tag] if find_spec(library) is None):
        raise ImportError(f'Importing {root.path.name} needs {missing}. Install it: pip install "fx2d-gym[models]"')
    if root.tag == "mujoco":
        from fx2d_sim.spec.importing.mjcf.reader import read_mjcf

        return read_mjcf(root, options)
    from fx2d_sim.spec.importing.urdf.reader import read_urdf

    return read_urdf(root, options)
