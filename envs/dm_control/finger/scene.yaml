# The dimensions are those of dm_control's finger.xml. Only the fingertip and the spinner can meet.
# For its Euler steps of h = 10 ms (docs/originals.md), the armatures are h damping / 2 and the contact is fitted.
scene: {gravity: [0, 0]}

entities:
  proximal:
    pose: [-0.2, 0.4, 0]
    physics: {mass: 0.833452, center_of_mass: [0.060555, 0], inertia: 0.003712162}
    visual:
      - {geometry: {capsule: {from: [0, 0], to: [0.17, 0], radius: 0.03}}, texture: &blue [52, 120, 198, 255]}
      - {geometry: {circle: 0.034}, texture: &grey [150, 150, 150, 255]}
  distal:
    pose: [-0.02, 0.4, 0]
    physics: &surface {mass: 0.6867815, center_of_mass: [0.0991458, 0], inertia: 0.002433338, elasticity: 0,
                       static_friction: 1, softness: 0.0134, softness_damping: 1.26,
                       softness_impedance: [0.0001, 0.9, 0.011], soft_mass: 21.3, creep: 0.895}
    collision: {geometry: {capsule: {from: [0.13, 0], to: [0.161, 0], radius: 0.03}}}
    visual:
      - {geometry: {capsule: {from: [0, 0], to: [0.16, 0], radius: 0.028}}, texture: *blue}
      - {geometry: {capsule: {from: [0.13, 0], to: [0.161, 0], radius: 0.03}}, texture: &orange [230, 126, 34, 255]}
  spinner:
    pose: [0.2, 0.4, 0]
    physics: {<<: *surface, mass: 2.45882, center_of_mass: [0, 0], inertia: 0.01270427}
    collision:
      - geometry: &left {capsule: {from: [-0.02, -0.09], to: [-0.02, 0.09], radius: 0.04}}
      - geometry: &right {capsule: {from: [0.02, -0.09], to: [0.02, 0.09], radius: 0.04}}
    visual:
      - {geometry: *left, texture: *blue}
      - {geometry: *right, texture: *blue}
      - {geometry: {circle: 0.02}, texture: *grey}
      - {geometry: {circle: 0.012}, pose: [0, 0.13, 0], texture: *orange}

joints:
  proximal: &knuckle
    type: revolute
    parent: world
    child: proximal
    world_anchor: [-0.2, 0.4]
    angle_min: -1.9198622
    angle_max: 1.9198622
    limit_softness: 0.019
    limit_softness_damping: 1.03
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 0.241
    damping: 2.5
    armature: 0.0125
    max_effort: 30
    max_speed: 12
    pid: [60, 0, 5]
  distal: {<<: *knuckle, parent: proximal, child: distal, world_anchor: [-0.02, 0.4], limit_soft_mass: 0.0352,
           max_effort: 15, max_speed: 6, pid: [30, 0, 5]}
  hinge: {type: revolute, parent: world, child: spinner, world_anchor: [0.2, 0.4], damping: 0.5, armature: 0.0025,
          dry_friction: 0.1}
