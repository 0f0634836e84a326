# The hand is a mouse joint: a capped spring from the crate's handle to the point that the action names.
scene: {gravity: [0, -9.81]}

entities:
  wall:
    pose: [0, 0, 0]
    physics: &surface {mass: 0, elasticity: 0, static_friction: 0.6, dynamic_friction: 0.6}
    collision: {geometry: {rectangle: [0.3, 2.6]}}
    visual: {texture: [52, 120, 198, 255]}
  ground:
    physics: *surface
    collision: {geometry: plane}
  crate:
    pose: [-2, 0.25, 0]
    physics: {<<: *surface, mass: 2, inertia: 0.1}
    collision: {geometry: {rectangle: [0.6, 0.5]}}
    visual:
      - {geometry: {capsule: {from: [-0.15, 0.24], to: [0, 0.45], radius: 0.015}}, texture: &dark [45, 52, 64, 255]}
      - {geometry: {capsule: {from: [0.15, 0.24], to: [0, 0.45], radius: 0.015}}, texture: *dark}
      - {geometry: {rectangle: [0.6, 0.5]}, texture: [230, 126, 34, 255]}
      - {geometry: {capsule: {from: [-0.24, -0.19], to: [0.24, 0.19], radius: 0.025}}, texture: &plank [190, 98, 20, 255]}
      - {geometry: {capsule: {from: [-0.24, 0.19], to: [0.24, -0.19], radius: 0.025}}, texture: *plank}

joints:
  hand: {type: target, child: crate, child_anchor: [0, 0.45], target: [-2, 0.7], max_force: 60, frequency: 1.5, damping_ratio: 0.7}
