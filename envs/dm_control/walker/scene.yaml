# The dimensions are those of dm_control's walker.xml, and the soft masses and creep those that its solver implies.
scene: {gravity: [0, -9.81], soft_law: mujoco}

entities:
  ground:
    physics: {mass: 0, elasticity: 0, static_friction: 0.7}
    collision: {geometry: plane}
  torso:
    pose: [0, 1.3, 0]
    physics: &limb {mass: 10.67304, inertia: 0.4431558, elasticity: 0, static_friction: 0.7, group: 1,
                    softness: 0.019, softness_damping: 1.026, softness_impedance: [0.9, 0.95, 0.001],
                    soft_mass: 1342, creep: 4.08}
    collision: {geometry: {capsule: {from: [0, -0.3], to: [0, 0.3], radius: 0.07}}}
    visual: {texture: [230, 126, 34, 255]}
  right_thigh: &thigh
    pose: [0, 0.775, 0]
    physics: {<<: *limb, mass: 4.057891, inertia: 0.09329876, soft_mass: 992.3}
    collision: {geometry: {capsule: {from: [0, -0.225], to: [0, 0.225], radius: 0.05}}}
    visual: &far {texture: [140, 175, 222, 255]}
  right_leg: &leg
    pose: [0, 0.3, 0]
    physics: {<<: *limb, mass: 2.781357, inertia: 0.07230254, soft_mass: 809.5}
    collision: {geometry: {capsule: {from: [0, -0.25], to: [0, 0.25], radius: 0.04}}}
    visual: *far
  right_foot: &foot
    pose: [0.06, 0.05, 0]
    physics: {<<: *limb, mass: 2.094395, inertia: 0.01394082, soft_mass: 341.3}
    collision: {geometry: {capsule: [0.2, 0.05]}}
    visual: *far
  left_thigh: {<<: *thigh, visual: &near {texture: [52, 120, 198, 255]}}
  left_leg: {<<: *leg, visual: *near}
  left_foot: {<<: *foot, visual: *near}

joints:
  right_hip: &hip
    type: revolute
    parent: torso
    child: right_thigh
    world_anchor: [0, 1]
    angle_min: -0.3490659
    angle_max: 1.7453293
    limit_softness: 0.0198
    limit_softness_damping: 1.005
    limit_softness_impedance: [0.0001, 0.99, 0.01]
    limit_soft_mass: 16.94
    damping: 0.1
    armature: 0.01
    max_effort: 100
    max_speed: 15
    pid: [200, 0, 10]
  right_knee: &knee {<<: *hip, parent: right_thigh, child: right_leg, world_anchor: [0, 0.55], angle_min: -2.6179939,
                     angle_max: 0, limit_soft_mass: 10.25, max_effort: 50, pid: [100, 0, 5]}
  right_ankle: &ankle {<<: *hip, parent: right_leg, child: right_foot, world_anchor: [0, 0.05], angle_min: -0.7853982,
                       angle_max: 0.7853982, limit_soft_mass: 2.934, max_effort: 20, pid: [40, 0, 1]}
  left_hip: {<<: *hip, child: left_thigh}
  left_knee: {<<: *knee, parent: left_thigh, child: left_leg}
  left_ankle: {<<: *ankle, parent: left_leg, child: left_foot}
