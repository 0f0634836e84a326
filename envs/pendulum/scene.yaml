# The rod, gravity and torque cap are those of Gymnasium's Pendulum-v1. The angle is 0 upright.
scene: {gravity: [0, -10]}

entities:
  rod:
    pose: [0, 0.5, 0]
    physics: {mass: 1, inertia: 0.08333333}
    visual: {geometry: {capsule: {from: [0, -0.5], to: [0, 0.5], radius: 0.06}}, texture: [230, 126, 34, 255]}

joints:
  hinge: {type: revolute, parent: world, child: rod, anchor: [0, 0], max_effort: 2, max_speed: 8, pid: [10, 0, 1.5]}
