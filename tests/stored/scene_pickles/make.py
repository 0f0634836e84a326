"""Made these pickles: run it with each release, as `python make.py 0.2`. Later formats get a file of their own."""

import pickle
import sys
from pathlib import Path

import fx2d_sim

SCENE = """
entities:
  floor: {physics: {mass: 0}, collision: {geometry: plane}}
  box: {pose: [0, 0.2, 0], collision: {geometry: {rectangle: [1, 0.4]}}}
  sleeper: {pose: [-4, 0.2, 0], collision: {geometry: {rectangle: [1, 0.4]}}}
  arm: {pose: [3, 3, 0], collision: {geometry: {capsule: [1, 0.1]}}}
  lamp: {pose: [6, 1, 0], collision: {geometry: {circle: 0.2}}}
joints:
  hinge: {type: revolute, parent: world, child: arm, world_anchor: [2.5, 3], pid: [30, 20, 3]}
  cord: {type: weld, parent: world, child: lamp, break_force: 1}
"""


def run(scene, steps):
    for _ in range(steps):
        scene.step(0.01)
    return {name: entity.pose for name, entity in scene.entities.items()}


def events(scene):
    return [(a.name, b.name) for a, b in scene.begin_contact_events()]


if __name__ == "__main__":
    scene = fx2d_sim.parse_scene(SCENE)
    box, hinge = scene.entities["box"], scene.joints["hinge"]
    run(scene, 100)
    scene.mouse_joint().attach(box, (0.3, 0.2))
    scene.mouse_joint().set_target((1, 0.2))
    scene.entities["lamp"].pose = (6, 0.25, 0)
    run(scene, 1)
    box.mass, hinge.damping, hinge.break_force = 2, 0.1, 1e4
    hinge.set_theta(0.5, False)
    hinge.set_omega(3, False)
    while not events(scene):
        run(scene, 1)
    # A handle comes first, so that it is the last to be filled.
    running, began = pickle.dumps((hinge, scene, box)), events(scene)
    later = run(pickle.loads(running)[1], 20)
    scene.delete_entity("sleeper")
    scene.add_entity(fx2d_sim.Entity("ball", pose=(9, 5, 0), circle=0.1))
    edited = pickle.dumps(scene)
    stored = {"running": running, "edited": edited, "began": began, "time": scene.time, "later": later}
    Path(__file__).with_name(f"{sys.argv[1]}.pkl").write_bytes(pickle.dumps(stored | {"edited_later": run(scene, 20)}))
