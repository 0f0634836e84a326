# The dimensions are those of dm_control's hopper.xml. The softness is fitted to its Euler steps (docs/originals.md).
scene: {gravity: [0, -9.81], soft_law: mujoco_euler}

entities:
  ground:
    physics: {mass: 0, elasticity: 0, static_friction: 1}
    collision: {geometry: plane}
  torso:
    pose: [0, 1, 0]
    physics: &limb {mass: 4.828384, center_of_mass: [0.0074555, 0.0788898], inertia: 0.05369224, elasticity: 0,
                    static_friction: 1, softness: 0.019, softness_damping: 1.03,
                    softness_impedance: [0.9, 0.95, 0.001], soft_mass: 207, creep: 6.08}
    collision:
      - geometry: {capsule: {from: [0, -0.05], to: [0, 0.2], radius: 0.0653}}
      - geometry: {capsule: {from: [0.08, 0.13], to: [0.15, 0.14], radius: 0.03}}
    visual: &orange {texture: [230, 126, 34, 255]}
  pelvis:
    pose: [0, 0.95, 0]
    physics: {<<: *limb, mass: 3.141331, center_of_mass: [0, -0.075], inertia: 0.01845681, soft_mass: 244}
    collision: {geometry: {capsule: {from: [0, 0], to: [0, -0.15], radius: 0.065}}}
    visual: *orange
  thigh:
    pose: [0, 0.75, 0]
    physics: {<<: *limb, mass: 1.926843, center_of_mass: [0, -0.165], inertia: 0.02451389, soft_mass: 205}
    collision: {geometry: {capsule: {from: [0, 0], to: [0, -0.33], radius: 0.04}}}
    visual: &blue {texture: [52, 120, 198, 255]}
  calf:
    pose: [0, 0.42, 0]
    physics: {<<: *limb, mass: 1.017876, center_of_mass: [0, -0.16], inertia: 0.01126751, soft_mass: 148}
    collision: {geometry: {capsule: {from: [0, 0], to: [0, -0.32], radius: 0.03}}}
    visual: *blue
  foot:
    pose: [0, 0.1, 0]
    physics: {<<: *limb, mass: 1.52472, center_of_mass: [0.045, 0], inertia: 0.01241331, soft_mass: 97.6}
    collision: {geometry: {capsule: {from: [-0.08, 0], to: [0.17, 0], radius: 0.04}}}
    visual: *blue

# These hinges count clockwise in MuJoCo, so each names the outer limb as its parent.
joints:
  waist: &hinge
    type: revolute
    parent: pelvis
    child: torso
    angle_min: -0.5235988
    angle_max: 0.5235988
    limit_softness: 0.019
    limit_softness_damping: 1.03
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 4.72
    damping: 0.05
    armature: 0.2
    max_effort: 30
    max_speed: 15
    pid: [80, 0, 5]
  hip: {<<: *hinge, parent: thigh, child: pelvis, angle_min: -2.9670597, angle_max: 0.1745329, limit_soft_mass: 5.12,
        max_effort: 40}
  knee: {<<: *hinge, parent: calf, child: thigh, angle_min: 0.0872665, angle_max: 2.6179939, limit_soft_mass: 4.67}
  ankle: {<<: *hinge, parent: foot, child: calf, angle_min: -0.7853982, angle_max: 0.7853982, limit_soft_mass: 4.08,
          max_effort: 10, pid: [30, 0, 2]}
