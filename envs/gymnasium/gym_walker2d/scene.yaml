# Gymnasium's Walker2d-v5, with the softness that its solver implies.
scene: {gravity: [0, -9.81], soft_law: mujoco}

entities:
  ground:
    physics: {mass: 0, elasticity: 0, static_friction: 1.9}
    collision: {geometry: plane}
  torso:
    pose: [0, 1.25, 0]
    physics: &limb {mass: 3.66519143, inertia: 0.06924594, elasticity: 0, static_friction: 0.9, group: 1,
                    softness: 0.019, softness_damping: 1.026, softness_impedance: [0.9, 0.95, 0.001],
                    soft_mass: 303.8, creep: 2.47}
    collision: {geometry: {capsule: {from: [0, -0.2], to: [0, 0.2], radius: 0.05}}}
    visual: {texture: [230, 126, 34, 255]}
  thigh_left: &thigh
    pose: [0, 0.825, 0]
    physics: {<<: *limb, mass: 4.05789051, inertia: 0.09329876, soft_mass: 428.3}
    collision: {geometry: {capsule: {from: [0, -0.225], to: [0, 0.225], radius: 0.05}}}
    visual: &far {texture: [141, 180, 226, 255]}
  leg_left: &leg
    pose: [0, 0.35, 0]
    physics: {<<: *limb, mass: 2.7813567, inertia: 0.07230254, soft_mass: 411.4}
    collision: {geometry: {capsule: {from: [0, -0.25], to: [0, 0.25], radius: 0.04}}}
    visual: *far
  foot_left: &foot
    pose: [0.1, 0.1, 0]
    physics: {<<: *limb, mass: 3.16672539, inertia: 0.02399775, static_friction: 1.9, soft_mass: 16.95, creep: 0.554}
    collision: {geometry: {capsule: [0.2, 0.06]}}
    visual: *far
  thigh: {<<: *thigh, visual: &near {texture: [52, 120, 198, 255]}}
  leg: {<<: *leg, visual: *near}
  foot: {<<: *foot, visual: *near}

joints:
  thigh: &hip
    type: revolute
    parent: torso
    child: thigh
    world_anchor: [0, 1.05]
    angle_min: -2.61799388
    angle_max: 0
    limit_softness: 0.019
    limit_softness_damping: 1.026
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 1.569
    armature: 0.01
    damping: 0.1
    max_effort: 100
    max_speed: 10
    pid: [200, 0, 10]
  leg: &knee {<<: *hip, parent: thigh, child: leg, world_anchor: [0, 0.6], limit_soft_mass: 1.98}
  foot: &ankle {<<: *hip, parent: leg, child: foot, world_anchor: [0, 0.1], angle_min: -0.78539816, angle_max: 0.78539816,
                limit_soft_mass: 1.043}
  thigh_left: {<<: *hip, child: thigh_left}
  leg_left: {<<: *knee, parent: thigh_left, child: leg_left}
  foot_left: {<<: *ankle, parent: leg_left, child: foot_left}
