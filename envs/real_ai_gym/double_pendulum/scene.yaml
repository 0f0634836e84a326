# Design C.1 of the DFKI Underactuated Robotics Lab's double pendulum, as on RealAIGym's leaderboards.
# Both angles are 0 when it hangs straight down.
scene: {gravity: [0, -9.81]}

entities:
  upper:
    physics: {mass: 0.52346023, inertia: 0.01094879, center_of_mass: [0, -0.2]}
    visual: {geometry: {capsule: {from: [0, 0], to: [0, -0.2], radius: 0.018}}, texture: [52, 120, 198, 255]}
  lower:
    pose: [0, -0.2, 0]
    physics: {mass: 0.62556772, inertia: 0.0099709, center_of_mass: [0, -0.25569305]}
    visual: {geometry: {capsule: {from: [0, 0], to: [0, -0.3], radius: 0.018}}, texture: [230, 126, 34, 255]}

joints:
  shoulder: {type: revolute, parent: world, child: upper, anchor: [0, 0], max_effort: 6}
  elbow: {type: revolute, parent: upper, child: lower, world_anchor: [0, -0.2], max_effort: 6}
