"""Random scenes as the release of format 1 saved them, each with the numbers that it gave the solver."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from fx2d_sim import parse_scene
from fx2d_sim.spec.files import parse_spec
from fx2d_sim.spec.lowering import lower

CASES = json.loads((Path(__file__).parents[2] / "stored/scenes_v1.json").read_text())


def numbers(spec):
    blueprint, found = lower(spec).blueprint, []
    for body in blueprint.bodies:
        found += [*body.pose, body.mass, min(body.inertia, 1e9)]
        for shape in body.shapes:
            found += [*np.ravel(shape.vertices), shape.static_friction, shape.dynamic_friction]
    for joint in blueprint.joints:
        found += [*joint.anchor_a, *joint.anchor_b, joint.axes[0].stiffness, joint.axes[0].damping]
    return found


@pytest.mark.parametrize("number", range(len(CASES)))
def test_a_version_1_scene_lowers_as_it_did_and_again_once_it_is_saved(number):
    text, expected = CASES[number]["yaml"], approx(CASES[number]["lowered"], rel=1e-9, abs=1e-9)
    saved = parse_scene(text).to_yaml()
    assert saved.startswith("version: 2\n")
    assert numbers(parse_spec(text)) == expected
    assert numbers(parse_spec(saved)) == expected


def test_only_a_file_that_says_version_1_gets_its_defaults():
    text = "entities: {a: {physics: {static_friction: 1}, collision: {geometry: {circle: 1}}}}"
    heads = "", "version: 1\n", "version: 2\n"
    assert [parse_scene(head + text).get_entity("a").dynamic_friction for head in heads] == [1, 0, 1]
