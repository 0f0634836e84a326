# Thighs of 0.35 m and shins of 0.6 m, each with its mass in the foot.
# Only the feet collide: an episode ends before the body reaches the ground.
scene: {gravity: [0, -9.81]}

entities:
  ground:
    physics: &grip {mass: 0, elasticity: 0, static_friction: 0.8, dynamic_friction: 0.8}
    collision: {geometry: {terrain: {start: -4, spacing: 0.4, count: 66}}}
  body:
    pose: [0, 0.48, 0]
    physics: {mass: 4, inertia: 0.2}
    visual:
      - {geometry: {capsule: [0.5, 0.1]}, texture: [230, 126, 34, 255]}
      - {geometry: {circle: 0.025}, pose: [0.29, 0.04, 0], texture: [45, 52, 64, 255]}
  fore_thigh:
    pose: [0.25279, 0.56532, 0.50926]
    physics: &thigh {mass: 0.3}
    visual: &far_thigh {geometry: {capsule: [0.35, 0.028]}, texture: &far [141, 180, 226, 255]}
  fore_shin: &shin
    pose: [0.3, 0.06, -1.7477]
    physics: {<<: *grip, mass: 0.6, inertia: 0.02, group: 1}
    collision: {geometry: {circle: 0.03}}
    visual:
      - &bone {geometry: {capsule: {from: [-0.6, 0], to: [0, 0], radius: 0.018}}, texture: *far}
      - &foot {geometry: {circle: 0.03}, texture: [45, 52, 64, 255]}
  hind_thigh: {pose: [-0.25279, 0.56532, 2.63233], physics: *thigh, visual: *far_thigh}
  hind_shin: {<<: *shin, pose: [-0.3, 0.06, -1.3939]}
  front_thigh:
    pose: [0.40321, 0.56458, 0.5044]
    physics: *thigh
    visual: &near_thigh {<<: *far_thigh, texture: &near [52, 120, 198, 255]}
  front_shin:
    <<: *shin
    pose: [0.67, 0.06, -1.38033]
    visual: &near_shin [{<<: *bone, texture: *near}, *foot]
  rear_thigh: {pose: [-0.40321, 0.56458, 2.63719], physics: *thigh, visual: *near_thigh}
  rear_shin: {<<: *shin, pose: [-0.67, 0.06, -1.76126], visual: *near_shin}

joints:
  front_hip: &hinge
    type: revolute
    parent: body
    child: front_thigh
    world_anchor: [0.25, 0.48]
    reference_angle: null
    angle_min: -0.8
    angle_max: 0.8
    armature: 0.1
    damping: 1
    max_effort: 25
    max_speed: 10
    pid: [60, 0, 2.5]
  front_knee: {<<: *hinge, parent: front_thigh, child: front_shin, world_anchor: [0.55641, 0.64915]}
  fore_hip: {<<: *hinge, child: fore_thigh, world_anchor: [0.1, 0.48]}
  fore_knee: {<<: *hinge, parent: fore_thigh, child: fore_shin, world_anchor: [0.40559, 0.65064]}
  hind_hip: {<<: *hinge, child: hind_thigh, world_anchor: [-0.1, 0.48]}
  hind_knee: {<<: *hinge, parent: hind_thigh, child: hind_shin, world_anchor: [-0.40559, 0.65064]}
  rear_hip: {<<: *hinge, child: rear_thigh, world_anchor: [-0.25, 0.48]}
  rear_knee: {<<: *hinge, parent: rear_thigh, child: rear_shin, world_anchor: [-0.55641, 0.64915]}
