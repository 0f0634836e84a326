# The sizes, masses, inertias, limits and gears are those of Gymnasium's Hopper-v5.
# Soft masses and creep act only with the `softness` option, and then match its contacts and limits.
scene: {gravity: [0, -9.81]}

entities:
  ground:
    physics: {mass: 0, elasticity: 0, static_friction: 2, dynamic_friction: 2}
    collision: {geometry: plane}
  torso:
    pose: [0, 1.25, 0]
    physics: &limb {mass: 3.66519143, inertia: 0.06924594, elasticity: 0, static_friction: 1, dynamic_friction: 1, group: 1,
                    soft_mass: 58.9, creep: 2}
    collision: {geometry: {capsule: {from: [0, -0.2], to: [0, 0.2], radius: 0.05}}}
    visual: {texture: [230, 126, 34, 255]}
  thigh:
    pose: [0, 0.825, 0]
    physics: {<<: *limb, mass: 4.05789051, inertia: 0.09329876, soft_mass: 96.3}
    collision: {geometry: {capsule: {from: [0, -0.225], to: [0, 0.225], radius: 0.05}}}
    visual: &blue {texture: [52, 120, 198, 255]}
  leg:
    pose: [0, 0.35, 0]
    physics: {<<: *limb, mass: 2.7813567, inertia: 0.07230254, soft_mass: 100.8}
    collision: {geometry: {capsule: {from: [0, -0.25], to: [0, 0.25], radius: 0.04}}}
    visual: *blue
  foot:
    pose: [0.065, 0.1, 0]
    physics: {<<: *limb, mass: 5.31557477, inertia: 0.10352308, static_friction: 2, dynamic_friction: 2, soft_mass: 7.47, creep: 0.5}
    collision: {geometry: {capsule: [0.39, 0.06]}}
    visual: *blue

joints:
  thigh: &hinge
    type: revolute
    parent: torso
    child: thigh
    world_anchor: [0, 1.05]
    angle_min: -2.61799388
    angle_max: 0
    limit_soft_mass: 21.8
    armature: 1
    damping: 1
    max_effort: 200
    max_speed: 10
    pid: [400, 0, 30]
  leg: {<<: *hinge, parent: thigh, child: leg, world_anchor: [0, 0.6], limit_soft_mass: 23.7}
  foot: {<<: *hinge, parent: leg, child: foot, world_anchor: [0, 0.1], angle_min: -0.78539816, angle_max: 0.78539816,
         limit_soft_mass: 22.2}
