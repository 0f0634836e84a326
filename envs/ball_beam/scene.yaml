# The ball is a solid sphere, and only contact and friction keep it on the beam.
scene: {gravity: [0, -9.81]}

entities:
  stand:
    pose: [0, -0.2, 0]
    physics: {mass: 0}
    visual: {geometry: {polygon: [[-0.1, -0.1], [0.1, -0.1], [0, 0.2]]}, texture: [150, 150, 150, 255]}
  beam:
    physics: &surface {mass: 1.25, inertia: 0.15, elasticity: 0, static_friction: 1, dynamic_friction: 1}
    collision: {geometry: {capsule: [1.2, 0.015]}}
    visual: {texture: [52, 120, 198, 255]}
  ball:
    pose: [0, 0.065, 0]
    physics: {<<: *surface, mass: 0.2, inertia: 0.0002}
    collision: {geometry: {circle: 0.05}}
    visual:
      - {geometry: {circle: 0.05}, texture: [230, 126, 34, 255]}
      - {geometry: {circle: 0.008}, pose: [0.03, 0, 0], texture: [255, 255, 255, 255]}

joints:
  pivot:
    type: revolute
    parent: world
    child: beam
    angle_min: -0.45
    angle_max: 0.45
    damping: 0.1
    max_effort: 2.5
    max_speed: 2
    pid: [15, 10, 2]
