# The wheel is the axle's parent, so a positive torque or speed drives to the right.
scene: {gravity: [0, -9.81]}

entities:
  ground:
    physics: &grip {mass: 0, elasticity: 0, static_friction: 1, dynamic_friction: 1}
    collision: {geometry: plane}
  wheel:
    pose: [0, 0.2, 0]
    physics: {<<: *grip, mass: 3, inertia: 0.06}
    collision: {geometry: {circle: 0.2}}
    visual:
      - {geometry: {circle: 0.2}, texture: [60, 64, 72, 255]}
      - {geometry: {circle: 0.15}, texture: [215, 218, 222, 255]}
      - {geometry: &spokes {rectangle: [0.3, 0.025]}, texture: &grey [150, 150, 150, 255]}
      - {geometry: *spokes, pose: [0, 0, 1.5708], texture: *grey}
  frame:
    pose: [0, 0.55, 0]
    physics: {mass: 10, inertia: 0.6}
    visual:
      - {geometry: {capsule: {from: [0, -0.35], to: [0, 0], radius: 0.035}}, texture: &blue [52, 120, 198, 255]}
      - {geometry: {rectangle: [0.14, 0.28], radius: 0.04}, pose: [0, 0.08, 0], texture: *blue}
      - {geometry: {capsule: [0.34, 0.015]}, pose: [0, 0.27, 0], texture: *blue}
      - {geometry: {rectangle: [0.1, 0.1]}, pose: [0, 0.335, 0], texture: *grey}
  parcel:
    pose: [0, 1, 0]
    physics: {mass: 2, inertia: 0.015}
    visual: {geometry: {rectangle: [0.24, 0.17], radius: 0.01}, texture: [230, 126, 34, 255]}

joints:
  axle: {type: revolute, parent: wheel, child: frame, max_effort: 20, max_speed: 20, pid: [2, 2, 0]}
  mount:
    type: generic
    parent: frame
    child: parcel
    axis_is_local: true
    x: {stiffness: 400, damping: 15}
    y: {stiffness: 1000, damping: 40, rest: 0.02}
    angle: locked
