# The sizes, masses, limits, damping and gear are those of Gymnasium's InvertedPendulum-v5.
scene: {gravity: [0, -9.81]}

entities:
  rail:
    physics: {mass: 0}
    visual: {geometry: {capsule: [2.4, 0.02]}, texture: [150, 150, 150, 255]}
  cart:
    physics: {mass: 10.47197551, inertia: 0.1267109}
    visual: {geometry: {capsule: [0.2, 0.1]}, texture: [52, 120, 198, 255]}
  pole:
    physics: {mass: 5.01859164, inertia: 0.18874977, center_of_mass: [0.0005, 0.3]}
    visual: {geometry: {capsule: {from: [0, 0], to: [0.001, 0.6], radius: 0.049}}, texture: [230, 126, 34, 255]}

joints:
  slider:
    type: prismatic
    parent: rail
    child: cart
    position_min: -1
    position_max: 1
    limit_softness: 0.038
    limit_softness_damping: 1.026
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 227
    damping: 1
    max_effort: 300
    max_speed: 3
    pid: [600, 0, 150]
  hinge: {type: revolute, parent: cart, child: pole, angle_min: -1.57079633, angle_max: 1.57079633, damping: 1}
