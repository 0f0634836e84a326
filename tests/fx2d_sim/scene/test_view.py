from math import tau

import pytest
from pytest import approx
from scenes import G

from fx2d_sim import Entity, HandleError, Scene
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.spec.files import parse_spec
from fx2d_sim.spec.lowering import lower

SCENE = """
entities:
  floor: {physics: {mass: 0}, collision: {geometry: plane}}
  wheel: {pose: [0, 5, 0], physics: {inertia: 1}}
  ball: {pose: [3, 0.5, 0], collision: {geometry: {circle: 0.5}}}
joints:
  hinge: {type: revolute, parent: world, child: wheel, anchor: [0, 5], control_mode: effort}
"""


def owner_and_view(draggable=False):
    lowered = lower(parse_spec(SCENE), draggable=draggable)
    sim = SingleWorld(Model(lowered.blueprint))
    sim.measure()
    return sim, Scene.view(lowered, sim)


def test_a_view_reads_and_writes_its_owners_state():
    sim, scene = owner_and_view()
    hinge = scene.get_joint("hinge")
    hinge.set_torque(3.0)
    hinge.set_max_effort(2)
    sim.step(0.5, 500)
    assert hinge.get_omega() == approx(1, rel=1e-3)
    assert [{c.entity1.name, c.entity2.name} for c in scene.contacts()] == [{"floor", "ball"}]
    sim.rows("axes")["p"][2] = 7
    scene.get_entity("wheel").pose = 0, 5, 1
    assert hinge.get_pid()[0] == 7 and sim.rows("axes")["position"][2] == approx(1)
    assert scene.raycast((3, 4), (0, -1)).distance == approx(3, abs=2e-3)


@pytest.mark.parametrize(
    "edit",
    [
        lambda scene: scene.step(0.01),
        lambda scene: scene.reset(),
        lambda scene: scene.add_entity(Entity("new")),
        lambda scene: scene.delete_joint("hinge"),
        lambda scene: scene.get_joint("hinge").set_control_mode("position"),
        lambda scene: setattr(scene.get_entity("ball"), "mass", 2),
        lambda scene: setattr(scene.get_entity("floor"), "velocity", (1, 0, 0)),
        lambda scene: scene.mouse_joint().attach(scene.get_entity("ball"), (3, 0.5)),
    ],
)
def test_a_view_refuses_structural_edits(edit):
    sim, scene = owner_and_view()
    before = sim.state.copy()
    with pytest.raises(HandleError, match="environment"):
        edit(scene)
    assert (sim.state == before).all()


def test_a_view_drags_with_a_reserved_joint():
    sim, scene = owner_and_view(draggable=True)
    ball = scene.get_entity("ball")
    scene.enable_mouse_drag()
    scene.set_pointer((3, 0.5), True)
    scene.set_pointer((4, 2), True)
    sim.step(2, 2000)
    assert ball.pose[:2] == approx((4, 2 - G / (tau * 5) ** 2), abs=1e-3)
    scene.set_pointer((4, 2), False)
    sim.step(0.3, 300)
    assert ball.velocity[1] == approx(-0.3 * G, rel=0.01)
