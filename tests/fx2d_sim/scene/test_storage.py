"""Pickles of a scene and its handles."""

import copy
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fx2d_gym
from fx2d_sim import AngleLockConstraint, Entity, HandleError, Imu, RevoluteJoint, Scene
from fx2d_sim.scene import storage
from tests.fx2d_sim.scene.test_tuning import IN_PLACE, THROUGH_THE_SPEC, run, running

STORED = Path(__file__).parents[2] / "stored" / "scene_pickles"
OTHER_EDITS = [
    "hinge.break_force = 0.01; scene.step(0.01); assert hinge.broken",
    "scene.mouse_joint().attach(box, (3, 1.2)); scene.step(0.01); scene.mouse_joint().set_target((4, 2))",
    "floor.velocity = (1, 0, 0); scene.step(0.01); box.apply_force((9, 9)); puck.pose = (9.1, 3, 0)",
    "box.enabled = False; scene.step(0.01); box.velocity = (1, 0, 0)",
    "scene.delete_entity('box'); scene.step(0.01)",
    "scene.delete_joint('hinge'); scene.gravity = (1, -3); box.configure(circle=0.3); scene.rename_entity('bob', 'b')",
    "scene.render((8, 8))",
]


def reloaded(value):
    return pickle.loads(pickle.dumps(value))


def course(scene, steps=3):
    seen = []
    for _ in range(steps):
        pairs = [[(a.name, b.name) for a, b in f()] for f in (scene.begin_contact_events, scene.end_contact_events)]
        contacts = [(each.entity1.name, each.points, each.normal_impulses) for each in scene.contacts()]
        scene.step(0.01)
        seen.append((scene.time, pairs, contacts, scene._simulation.world.state.tobytes()))
    return seen


@pytest.mark.parametrize("edit", [*IN_PLACE, *THROUGH_THE_SPEC, *OTHER_EDITS])
def test_a_pickle_continues_and_resets_bit_for_bit_after_any_edit(edit):
    scene = running(edit)
    run(scene, edit)
    twin = reloaded(reloaded(scene))
    assert course(twin) == course(scene)
    assert twin.describe() == scene.describe()
    scene.reset(), twin.reset()
    assert course(twin, 1) == course(scene, 1)


def test_a_pickle_names_one_module_of_ours():
    scene = running("")
    scene.add_constraint(AngleLockConstraint(None, scene.entities["bob"]))
    run(scene, "scene.step(0.01); box.mass = 2; hinge.damping = 1; scene.render((8, 8))")
    found = scene.contacts(), scene.raycast((3, 5), (0, -1)), Imu(scene.entities["box"]), scene.describe()
    named = {name.split()[0] for op, name, _ in pickletools.genops(pickle.dumps((scene, found), 3)) if op.code == "c"}
    assert {name for name in named if not name.startswith("numpy")} == {"builtins", "fx2d_sim.pickling"}
    assert reloaded(found)[3] == found[3]


def test_handles_belong_to_the_unpickled_scene_whichever_comes_first():
    scene = running("")
    for find in (
        lambda scene: scene.entities["box"],
        lambda scene: scene.joints["hinge"],
        lambda scene: scene.joints["rail"].x,
        lambda scene: scene.couplings["belt"],
        lambda scene: next(iter(scene.constraints.values())),
        Scene.mouse_joint,
    ):
        handle, twin = reloaded((find(scene), scene))
        assert handle is find(twin)
        assert course(twin) == course(copy.deepcopy(scene))


class Robot(Entity):
    __slots__ = ("slot",)


class Logged(RevoluteJoint):
    def __getstate__(self):
        return self.__dict__ | {"log": None}

    def __setstate__(self, state):
        self.__dict__.update(state, log=sys.stdout)


@pytest.mark.parametrize("duplicate", [reloaded, copy.deepcopy])
def test_subclasses_and_handles_in_no_scene_keep_working(duplicate):
    robot, scene = Robot("robot", pose=(1, 0, 0), circle=0.1), Scene()
    joint = Logged("hinge", None, robot, anchor=(0, 0))
    robot.slot, robot.home, joint.log = 7, scene, sys.stdout
    for _ in range(2):
        joint, robot = duplicate((joint, robot))
        scene = robot.home
        scene.add_entity(robot), scene.add_joint(joint)
        scene.step(0.01)
    assert (type(robot), robot.slot, joint.log) == (Robot, 7, sys.stdout)
    assert joint.get_omega() == pytest.approx(-9.81 * 0.02 / 1.005, rel=1e-3)
    scene.delete_entity("robot")
    with pytest.raises(HandleError, match="deleted"):
        duplicate(robot).wake()


def test_unknown_fields_are_ignored_and_missing_ones_start_afresh(monkeypatch):
    scene, table_form = running(""), storage._table_form

    def of_another_release(table):
        form = table_form(table)
        bodies = form["state"]["bodies"]
        del bodies["mass"], bodies["enabled"]
        form["state"] |= {"bodies": dict(reversed(bodies.items()), colour=bodies["x"]), "ghosts": {"x": np.ones(2)}}
        return form

    monkeypatch.setattr(storage, "_table_form", of_another_release)
    assert course(reloaded(scene)) == course(scene)


def test_an_environments_scene_is_pickled_as_it_stands():
    env = fx2d_gym.make("Hopper")
    env.reset(seed=0)
    for _ in range(30):
        env.step(np.full(3, 0.1))
    scene = env.unwrapped.scene
    twin = reloaded(scene)
    assert twin.describe() == scene.describe()
    assert [each.points for each in twin.contacts()] == [each.points for each in scene.contacts()] != []
    assert twin.raycast((0, 5), (0, -1)).distance == scene.raycast((0, 5), (0, -1)).distance


@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_a_stored_scene_opens_whole(release):
    stored = pickle.loads((STORED / f"{release}.pkl").read_bytes())
    hinge, scene, box = pickle.loads(stored["running"])
    assert (hinge, box, scene.time) == (scene.joints["hinge"], scene.mouse_joint().entity, stored["time"])
    assert (box.mass, hinge.damping, hinge.break_force, hinge.get_target()) == (2, 0.1, 1e4, 0.5)
    assert scene.joints["cord"].broken and scene.entities["sleeper"].sleeping
    assert [(a.name, b.name) for a, b in scene.begin_contact_events()] == stored["began"]
    for each, later in (scene, stored["later"]), (pickle.loads(stored["edited"]), stored["edited_later"]):
        course(each, 20)
        assert {name: body.pose for name, body in each.entities.items()} == {
            name: pytest.approx(pose, abs=1e-4) for name, pose in later.items()
        }
    hinge.set_control_mode("velocity")
    scene.reset()
    assert (hinge.get_target(), box.pose) == (3, (0, 0.2, 0))


def test_stored_scenes_need_no_import_and_one_from_the_first_release_says_what_to_do():
    program = f"""
import pickle
for release in "0.3", "0.2", "0.1":
    with open({str(STORED)!r} + f"/{{release}}.pkl", "rb") as file:
        print(len(pickle.loads(pickle.load(file)["edited"]).entities))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["5", "5"]
    assert "load it with 0.1, and use scene.save" in done.stderr
