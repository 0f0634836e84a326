# The dimensions are those of dm_control's cartpole.xml.
scene: {gravity: [0, -9.81]}

entities:
  rail:
    pose: [0, 1, 0]
    physics: {mass: 0}
    visual: {geometry: {capsule: [4, 0.02]}, texture: [150, 150, 150, 255]}
  cart:
    pose: [0, 1, 0]
    physics: {mass: 1}
    visual: {geometry: {rectangle: [0.4, 0.2]}, texture: [52, 120, 198, 255]}
  pole_1:
    pose: [0, 1, 0]
    physics: {mass: 0.1, center_of_mass: [0, 0.5], inertia: 0.009424593}
    visual: {geometry: {capsule: {from: [0, 0], to: [0, 1], radius: 0.045}}, texture: [230, 126, 34, 255]}

joints:
  slider:
    type: prismatic
    parent: rail
    child: cart
    position_min: -1.8
    position_max: 1.8
    limit_softness: 0.076
    limit_softness_damping: 1.026
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 19.5
    damping: 5e-4
    max_effort: 10
    max_speed: 5
    pid: [15, 0, 4]
  # It counts clockwise in MuJoCo, so the pole is the parent.
  hinge_1: {type: revolute, parent: pole_1, child: cart, damping: 2e-6}
