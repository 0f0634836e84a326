# Seen from above. The dimensions are those of dm_control's reacher.xml.
scene: {gravity: [0, 0]}

entities:
  arm:
    physics: {mass: 0.0418879, center_of_mass: [0.06, 0], inertia: 6.331356e-5}
    visual: {geometry: {capsule: {from: [0, 0], to: [0.12, 0], radius: 0.01}}, texture: &blue [52, 120, 198, 255]}
  hand:  # with the finger
    pose: [0.12, 0, 0]
    physics: {mass: 0.03979351, center_of_mass: [0.05736842, 0], inertia: 5.770775e-5}
    visual:
      - {geometry: {capsule: {from: [0, 0], to: [0.1, 0], radius: 0.01}}, texture: *blue}
      - {geometry: {circle: 0.01}, pose: [0.12, 0, 0], texture: [230, 126, 34, 255]}

joints:
  shoulder: &hinge
    type: revolute
    parent: world
    child: arm
    multi_turn: true
    damping: 0.01
    max_effort: 0.05
    max_speed: 5
    pid: [0.1, 0, 0.02]
  wrist: {<<: *hinge, parent: arm, child: hand, world_anchor: [0.12, 0], angle_min: -2.7925268, angle_max: 2.7925268,
          limit_softness: 0.038, limit_softness_damping: 1.026, limit_softness_impedance: [0.9, 0.95, 0.001],
          limit_soft_mass: 0.000916}
