# The hand's frame is between its fingertips. Nothing holds an object but the fingers' friction.
scene: {gravity: [0, -9.81]}

entities:
  table:
    physics: {mass: 0, elasticity: 0, static_friction: 0.5, dynamic_friction: 0.5}
    collision: {geometry: plane}
  # The task enables one of these three, and resizes it.
  box:
    pose: [-0.2, 0.025, 0]
    physics: &object {mass: 0.2, elasticity: 0, static_friction: 0.8, dynamic_friction: 0.8, group: 1}
    collision: {geometry: {rectangle: [0.05, 0.05]}}
    visual: &orange {texture: [230, 126, 34, 255]}
  disc:
    pose: [0, 0.025, 0]
    physics: *object
    collision: {geometry: {circle: 0.025}}
    visual: *orange
  wedge:
    pose: [0.2, 0.025, 0]
    physics: {<<: *object, center_of_mass: null}
    collision: {geometry: {polygon: [[-0.025, -0.025], [0.025, -0.025], [0.015, 0.025], [-0.015, 0.025]]}, pose: [0, -0.0020833, 0]}
    visual: *orange
  hand:
    pose: [0, 0.2, 0]
    physics: &robot {mass: 1, inertia: 0.002, gravity_scale: 0, elasticity: 0, group: 2}  # it carries its own weight
    collision: {geometry: {rectangle: [0.14, 0.02]}, pose: [0, 0.08, 0]}
    visual:
      - {geometry: {rectangle: [0.024, 0.5]}, pose: [0, 0.335, 0], texture: [160, 170, 184, 255]}
      - {geometry: {rectangle: [0.14, 0.02]}, pose: [0, 0.08, 0], texture: [52, 120, 198, 255]}
  left:
    pose: [-0.006, 0.2, 0]
    physics: &finger {<<: *robot, mass: 0.2, center_of_mass: [0, 0.027]}
    collision: &pad {geometry: {rectangle: [0.008, 0.082], radius: 0.002}, pose: [0, 0.027, 0]}
    visual: &dark {texture: [45, 52, 64, 255]}
  right:
    pose: [0.006, 0.2, 0]
    physics: *finger
    collision: *pad
    visual: *dark

joints:
  gantry:
    type: generic
    parent: world
    child: hand
    world_anchor: [0, 0]
    child_anchor: [0, 0]
    x: &slide {name: x, min: -0.35, max: 0.35, control_mode: velocity, pid: [150, 0, 0], max_speed: 0.6, max_effort: 40}
    y: {<<: *slide, name: y, min: 0.018, max: 0.35}
    angle: locked
  grip:
    type: prismatic
    parent: hand
    child: right
    position_min: 0
    position_max: 0.058
    control_mode: velocity
    pid: [100, 0, 0]
    max_speed: 0.2
    max_effort: 20
  follower: {type: prismatic, parent: hand, child: left}

couplings:
  rack: {joints: {grip: 1, follower: 1}}
