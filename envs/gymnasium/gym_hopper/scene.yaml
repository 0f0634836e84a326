# Gymnasium's Hopper-v5, with the softness that its solver implies. It gives every shape a margin of 1 mm, by which
# these are larger. Its limbs have friction with the ground and none with each other, so each has a shape for either.
scene: {gravity: [0, -9.81], soft_law: mujoco}

entities:
  ground:
    pose: [0, 0.001, 0]
    physics: {mass: 0, elasticity: 0, static_friction: 2, mask: 1}
    collision: {geometry: plane}
  torso:
    pose: [0, 1.25, 0]
    physics: &limb {mass: 3.66519143, inertia: 0.06924594, elasticity: 0, softness: 0.016, softness_damping: 1.118}
    collision:
      - &outer {geometry: &torso {capsule: {from: [0, -0.2], to: [0, 0.2], radius: 0.051}}, group: 1, mask: 1,
                static_friction: 1, soft_mass: 47.1, creep: 2}
      - &inner {geometry: *torso, category: 2, mask: 2, static_friction: 0, soft_mass: 26.35}
    visual: {texture: [230, 126, 34, 255]}
  thigh:
    pose: [0, 0.825, 0]
    physics: {<<: *limb, mass: 4.05789051, inertia: 0.09329876}
    collision:
      - {<<: *outer, geometry: &thigh {capsule: {from: [0, -0.225], to: [0, 0.225], radius: 0.051}}, soft_mass: 77.04}
      - {<<: *inner, geometry: *thigh, soft_mass: 33.66}
    visual: &blue {texture: [52, 120, 198, 255]}
  leg:
    pose: [0, 0.35, 0]
    physics: {<<: *limb, mass: 2.7813567, inertia: 0.07230254}
    collision:
      - {<<: *outer, geometry: &leg {capsule: {from: [0, -0.25], to: [0, 0.25], radius: 0.041}}, soft_mass: 80.65}
      - {<<: *inner, geometry: *leg, soft_mass: 29.74}
    visual: *blue
  foot:
    pose: [0.065, 0.1, 0]
    physics: {<<: *limb, mass: 5.31557477, inertia: 0.10352308}
    collision:
      - {<<: *outer, geometry: &foot {capsule: [0.39, 0.061]}, static_friction: 2, soft_mass: 5.979, creep: 0.5}
      - {<<: *inner, geometry: *foot}
    visual: *blue

joints:
  thigh: &hinge
    type: revolute
    parent: torso
    child: thigh
    world_anchor: [0, 1.05]
    angle_min: -2.61799388
    angle_max: 0
    limit_softness: 0.019
    limit_softness_damping: 1.026
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 20.71
    armature: 1
    damping: 1
    max_effort: 200
    max_speed: 10
    pid: [400, 0, 30]
  leg: {<<: *hinge, parent: thigh, child: leg, world_anchor: [0, 0.6], limit_soft_mass: 22.56}
  foot: {<<: *hinge, parent: leg, child: foot, world_anchor: [0, 0.1], angle_min: -0.78539816, angle_max: 0.78539816,
         limit_soft_mass: 21.11}
