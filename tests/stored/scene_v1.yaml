version: 1
entities:
  ground:
    physics: {mass: 0.0}
    collision:
      geometry:
        plane: [0.0, 1.0]
  arm:
    pose: [0.5, 2.0, 0.0]
    physics: {mass: 2.0}
    collision:
      geometry:
        capsule: {radius: 0.05, length: 1.0}
  ball:
    pose: [1.0, 1.0, 0.0]
    collision:
      geometry: {circle: 0.1}
joints:
  hinge:
    type: revolute
    parent: world
    child: arm
    anchor: [0.0, 2.0]
    child_anchor: [-0.5, 0.0]
    target: 0.5
    pid: [400.0, 0.0, 40.0]
    angle_min: -1.0
    angle_max: 1.0
  rope:
    type: distance
    parent: arm
    child: ball
    anchor: [0.5, 0.0]
    length: 1.0
    rope: true
