"""Small scenes that the handle tests share."""

from pathlib import Path

import pytest

from fx2d_sim import Entity, RevoluteJoint, Scene

G = 9.81
SHARED = Path(__file__).parents[3] / "shared/fx2d-scenes"
needs_shared_scenes = pytest.mark.skipif(not SHARED.is_dir(), reason="the C++ engine's scenes are not here")


def awake_scene(**settings):
    return Scene(**{"sleeping": False, **settings})


def weightless():
    return awake_scene(gravity=(0, 0))


def add(scene, name, x=0.0, y=0.0, angle=0.0, **keys):
    entity = Entity(name, pose=(x, y, angle), **keys)
    assert scene.add_entity(entity)
    return entity


def add_floor(scene, **keys):
    return add(scene, "floor", 0, -0.5, rectangle=(40, 1), **{"mass": 0, "elasticity": 0, **keys})


def join(scene, joint):
    assert scene.add_joint(joint)
    return joint


def rotor(scene, **keys):
    """A wheel of unit inertia on a hinge through its centre."""
    return join(scene, RevoluteJoint("hinge", None, add(scene, "wheel", inertia=1), **keys))


def run(scene, seconds, dt=0.01):
    for _ in range(round(seconds / dt)):
        scene.step(dt)
