# The links are those of Gymnasium's Acrobot-v1. Both angles are 0 when it hangs straight down.
scene: {gravity: [0, -9.8]}

entities:
  upper:
    pose: [0, -0.5, 0]
    physics: {mass: 1, inertia: 1}
    visual: {geometry: &link {capsule: {from: [0, -0.5], to: [0, 0.5], radius: 0.07}}, texture: [52, 120, 198, 255]}
  lower:
    pose: [0, -1.5, 0]
    physics: {mass: 1, inertia: 1}
    visual: {geometry: *link, texture: [230, 126, 34, 255]}

joints:
  shoulder: {type: revolute, parent: world, child: upper, anchor: [0, 0]}
  elbow: {type: revolute, parent: upper, child: lower, world_anchor: [0, -1], max_effort: 2, max_speed: 10, pid: [2, 0, 0.5]}
