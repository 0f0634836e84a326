# Seen from above. The sizes, masses, armature, damping and gears are those of Gymnasium's Reacher-v5.
scene: {gravity: [0, 0]}

entities:
  upper_arm:
    pose: [0.05, 0, 0]
    physics: {mass: 0.03560472, inertia: 3.917566e-5}
    visual: {geometry: {capsule: [0.1, 0.01]}, texture: &blue [52, 120, 198, 255]}
  forearm:  # with the fingertip, which moves the centre of mass out
    pose: [0.15631579, 0, 0]
    physics: {mass: 0.03979351, inertia: 5.283552e-5}
    visual:
      - {geometry: {capsule: {from: [-0.0563, 0], to: [0.0437, 0], radius: 0.008}}, texture: *blue}
      - {geometry: {circle: 0.01}, pose: [0.0537, 0, 0], texture: [230, 126, 34, 255]}

joints:
  shoulder: &hinge
    type: revolute
    parent: world
    child: upper_arm
    world_anchor: [0, 0]
    armature: 1
    damping: 1
    max_effort: 200
    max_speed: 15
    pid: [40, 0, 8]
  elbow: {<<: *hinge, parent: upper_arm, child: forearm, world_anchor: [0.1, 0], angle_min: -3, angle_max: 3}
