# The numbers are those of dm_control's cheetah.xml.
scene: {gravity: [0, -9.81], integrator: mujoco_euler}

entities:
  ground:
    physics: {mass: 0, elasticity: 0, static_friction: 1}
    collision: {geometry: plane}
  torso:
    pose: [0, 0.7, 0]
    physics: &limb {mass: 6.250209, center_of_mass: [0.1523899, 0.0253983], inertia: 0.8971177, elasticity: 0,
                    static_friction: 1, softness: 0.019, softness_damping: 1.026,
                    softness_impedance: [0.9, 0.95, 0.001], soft_mass: 296.1, creep: 2, category: 2, mask: 1}
    # Within the joints' limits, the back foot can reach the spine and its thigh, and the front foot the head.
    collision:
      - {geometry: {capsule: {from: [-0.5, 0], to: [0.5, 0], radius: 0.046}}, mask: 5}
      - {geometry: {capsule: {from: [0.485093, 0.003582], to: [0.714907, 0.196418], radius: 0.046}}, mask: 9}
    visual: {texture: [230, 126, 34, 255]}
  bthigh:
    pose: [-0.5, 0.7, 0]
    physics: {<<: *limb, mass: 1.543515, center_of_mass: [0.1, -0.13], inertia: 0.01684434, soft_mass: 196.1, mask: 5}
    collision: {geometry: {capsule: {from: [0.010729, -0.015738], to: [0.189271, -0.244262], radius: 0.046}}}
    visual: &blue {texture: [52, 120, 198, 255]}
  bshin:
    pose: [-0.34, 0.45, 0]
    physics: {<<: *limb, mass: 1.587448, center_of_mass: [-0.14, -0.07], inertia: 0.01826742, soft_mass: 149.4}
    collision: {geometry: {capsule: {from: [-0.005181, -0.004244], to: [-0.274819, -0.135756], radius: 0.046}}}
    visual: *blue
  bfoot:
    pose: [-0.62, 0.31, 0]
    physics: {<<: *limb, mass: 1.095397, center_of_mass: [0.03, -0.097], inertia: 0.006352423, soft_mass: 77.95,
              category: 4, mask: 3}
    collision: {geometry: {capsule: {from: [0.005671, -0.006203], to: [0.054329, -0.187797], radius: 0.046}}}
    visual: *blue
  fthigh:
    pose: [0.5, 0.7, 0]
    physics: {<<: *limb, mass: 1.438075, center_of_mass: [-0.07, -0.12], inertia: 0.01373964, soft_mass: 233.2}
    collision: {geometry: {capsule: {from: [-0.0035, -0.004819], to: [-0.1365, -0.235181], radius: 0.046}}}
    visual: *blue
  fshin:
    pose: [0.36, 0.46, 0]
    physics: {<<: *limb, mass: 1.200837, center_of_mass: [0.065, -0.09], inertia: 0.008222109, soft_mass: 143.9}
    collision: {geometry: {capsule: {from: [0.005726, -0.002122], to: [0.124274, -0.177878], radius: 0.046}}}
    visual: *blue
  ffoot:
    pose: [0.49, 0.28, 0]
    physics: {<<: *limb, mass: 0.8845188, center_of_mass: [0.045, -0.07], inertia: 0.003529109, soft_mass: 71.39,
              category: 8, mask: 3}
    collision: {geometry: {capsule: {from: [0.005856, -0.011967], to: [0.084144, -0.128033], radius: 0.046}}}
    visual: *blue

# These hinges count clockwise in MuJoCo, so each names the outer limb as its parent.
joints:
  bthigh: &hinge
    type: revolute
    parent: bthigh
    child: torso
    angle_min: -0.5235988
    angle_max: 1.0471976
    limit_softness: 0.019
    limit_softness_damping: 1.026
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 6.96
    stiffness: 240
    damping: 6
    armature: 0.1
    max_effort: 120
    max_speed: 20
    pid: [300, 0, 6]
  bshin: {<<: *hinge, parent: bshin, child: bthigh, angle_min: -0.8726646, angle_max: 0.8726646, limit_soft_mass: 3.22,
          stiffness: 180, damping: 4.5, max_effort: 90, pid: [225, 0, 4.5]}
  bfoot: {<<: *hinge, parent: bfoot, child: bshin, angle_min: -4.0142573, angle_max: 0.8726646, limit_soft_mass: 2.14,
          stiffness: 120, damping: 3, max_effort: 60, pid: [150, 0, 3]}
  fthigh: {<<: *hinge, parent: fthigh, child: torso, angle_min: -0.9948377, angle_max: 0.0069813, limit_soft_mass: 6.17,
           stiffness: 180, damping: 4.5, max_effort: 90, pid: [225, 0, 4.5]}
  fshin: {<<: *hinge, parent: fshin, child: fthigh, angle_min: -1.2217305, angle_max: 0.8726646, limit_soft_mass: 2.76,
          stiffness: 120, damping: 3, max_effort: 60, pid: [150, 0, 3]}
  ffoot: {<<: *hinge, parent: ffoot, child: fshin, angle_min: -0.4886922, angle_max: 0.4886922, limit_soft_mass: 2.01,
          stiffness: 60, damping: 1.5, max_effort: 30, pid: [75, 0, 1.5]}
