# The numbers are those of Gymnasium's HalfCheetah-v5.
scene: {gravity: [0, -9.81], integrator: mujoco_euler}

entities:
  ground:
    physics: {mass: 0, elasticity: 0, static_friction: 0.4}
    collision: {geometry: plane}
  torso:
    pose: [0, 0.7, 0]
    physics: &limb {mass: 6.25020921, center_of_mass: [0.1523899, 0.0253983], inertia: 0.89711769, elasticity: 0,
                    static_friction: 0.4, group: 1, softness: 0.016, softness_damping: 1.118,
                    softness_impedance: [0.0001, 0.8, 0.01], soft_mass: 671.8, creep: 12.5}
    collision:
      - geometry: {capsule: {from: [-0.5, 0], to: [0.5, 0], radius: 0.046}}
      - geometry: {capsule: {from: [0.485351, 0.003276], to: [0.714649, 0.196724], radius: 0.046}}
    visual: {texture: [230, 126, 34, 255]}
  bthigh:
    pose: [-0.4, 0.57, 0]
    physics: &leg {<<: *limb, center_of_mass: [0, 0], mass: 1.54351464, inertia: 0.01684434, soft_mass: 444.8}
    collision: {geometry: {capsule: {from: [-0.088719, 0.11469], to: [0.088719, -0.11469], radius: 0.046}}}
    visual: &blue {texture: [52, 120, 198, 255]}
  bshin:
    pose: [-0.48, 0.38, 0]
    physics: {<<: *leg, mass: 1.5874477, inertia: 0.01826742, soft_mass: 338.8}
    collision: {geometry: {capsule: {from: [0.134461, 0.066485], to: [-0.134461, -0.066485], radius: 0.046}}}
    visual: *blue
  bfoot:
    pose: [-0.59, 0.213, 0]
    physics: {<<: *leg, mass: 1.09539749, inertia: 0.00635242, soft_mass: 176.8}
    collision: {geometry: {capsule: {from: [-0.025073, 0.090594], to: [0.025073, -0.090594], radius: 0.046}}}
    visual: *blue
  fthigh:
    pose: [0.43, 0.58, 0]
    physics: {<<: *leg, mass: 1.43807531, inertia: 0.01373964, soft_mass: 529}
    collision: {geometry: {capsule: {from: [0.066085, 0.11542], to: [-0.066085, -0.11542], radius: 0.046}}}
    visual: *blue
  fshin:
    pose: [0.425, 0.37, 0]
    physics: {<<: *leg, mass: 1.20083682, inertia: 0.00822211, soft_mass: 326.5}
    collision: {geometry: {capsule: {from: [-0.059852, 0.087486], to: [0.059852, -0.087486], radius: 0.046}}}
    visual: *blue
  ffoot:
    pose: [0.535, 0.21, 0]
    physics: {<<: *leg, mass: 0.88451883, inertia: 0.00352911, soft_mass: 162}
    collision: {geometry: {capsule: {from: [-0.039525, 0.057773], to: [0.039525, -0.057773], radius: 0.046}}}
    visual: *blue

# These hinges count clockwise in MuJoCo, so each names the outer limb as its parent.
joints:
  bthigh: &hinge
    type: revolute
    parent: bthigh
    child: torso
    world_anchor: [-0.5, 0.7]
    angle_min: -0.52
    angle_max: 1.05
    limit_softness: 0.016
    limit_softness_damping: 1.118
    limit_softness_impedance: [0.0001, 0.8, 0.03]
    limit_soft_mass: 2.67
    stiffness: 240
    damping: 6
    armature: 0.1
    max_effort: 120
    max_speed: 20
    pid: [300, 0, 6]
  bshin: {<<: *hinge, parent: bshin, child: bthigh, world_anchor: [-0.34, 0.45], angle_min: -0.785, angle_max: 0.785,
          limit_soft_mass: 0.6787, stiffness: 180, damping: 4.5, max_effort: 90, pid: [225, 0, 4.5]}
  bfoot: {<<: *hinge, parent: bfoot, child: bshin, world_anchor: [-0.62, 0.31], angle_min: -0.4, angle_max: 0.785,
          limit_soft_mass: 0.4497, stiffness: 120, damping: 3, max_effort: 60, pid: [150, 0, 3]}
  fthigh: {<<: *hinge, parent: fthigh, child: torso, world_anchor: [0.5, 0.7], angle_min: -1, angle_max: 0.7,
           limit_soft_mass: 1.298, stiffness: 180, damping: 4.5, max_effort: 120}
  fshin: {<<: *hinge, parent: fshin, child: fthigh, world_anchor: [0.36, 0.46], angle_min: -1.2, angle_max: 0.87,
          limit_soft_mass: 0.5812, stiffness: 120, damping: 3, max_effort: 60, pid: [150, 0, 3]}
  ffoot: {<<: *hinge, parent: ffoot, child: fshin, world_anchor: [0.49, 0.28], angle_min: -0.5, angle_max: 0.5,
          limit_soft_mass: 0.4225, stiffness: 60, damping: 1.5, max_effort: 30, pid: [75, 0, 1.5]}
