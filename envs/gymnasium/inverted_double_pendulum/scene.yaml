# The sizes, masses, limits, damping and gear are those of Gymnasium's InvertedDoublePendulum-v5.
scene: {gravity: [0.00001, -9.81]}

entities:
  rail:
    physics: {mass: 0}
    visual: {geometry: {capsule: [2.4, 0.02]}, texture: [150, 150, 150, 255]}
  cart:
    physics: {mass: 10.47197551, inertia: 0.1267109}
    visual: {geometry: {capsule: [0.2, 0.1]}, texture: [52, 120, 198, 255]}
  pole: &pole
    pose: [0, 0.3, 0]
    physics: {mass: 4.19873858, inertia: 0.15497067}
    visual: {geometry: {capsule: {from: [0, -0.3], to: [0, 0.3], radius: 0.045}}, texture: [230, 126, 34, 255]}
  pole2: {<<: *pole, pose: [0, 0.9, 0]}

joints:
  slider:
    type: prismatic
    parent: rail
    child: cart
    position_min: -0.99  # the original's limits are at 1, and act from 0.01 before
    position_max: 0.99
    limit_softness: 0.019
    limit_softness_damping: 1.026
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 224
    damping: 0.05
    max_effort: 500
    max_speed: 5
    pid: [600, 0, 150]
  hinge: {type: revolute, parent: cart, child: pole, damping: 0.05}
  hinge2: {type: revolute, parent: pole, child: pole2, world_anchor: [0, 0.6], damping: 0.05}
