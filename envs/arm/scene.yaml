# Links of 0.5, 0.4 and 0.3 m. The hand's centre of mass is the tip, so a payload only adds to its mass.
scene: {gravity: [0, -9.81]}

entities:
  upper_arm:
    pose: [0.25, 0, 0]
    physics: {mass: 1.5}
    visual: {geometry: {capsule: [0.5, 0.045]}, texture: [52, 120, 198, 255]}
  forearm:
    pose: [0.7, 0, 0]
    physics: {mass: 1.0}
    visual: {geometry: {capsule: [0.4, 0.035]}, texture: [52, 120, 198, 255]}
  hand:
    pose: [1.2, 0, 0]
    physics: {mass: 0.5, inertia: 0.005}
    visual:
      - {geometry: {capsule: {from: [-0.3, 0], to: [0, 0], radius: 0.02}}, texture: [52, 120, 198, 255]}
      - {geometry: {circle: 0.05}, texture: [230, 126, 34, 255]}

joints:
  shoulder: &hinge
    type: revolute
    parent: world
    child: upper_arm
    world_anchor: [0, 0]
    angle_min: -2.4
    angle_max: 2.4
    armature: 0.1
    damping: 0.5
    max_effort: 60
    max_speed: 4
    pid: [300, 300, 25]
  elbow: {<<: *hinge, parent: upper_arm, child: forearm, world_anchor: [0.5, 0], max_effort: 30, pid: [150, 150, 12]}
  wrist: {<<: *hinge, parent: forearm, child: hand, world_anchor: [0.9, 0], max_effort: 12, pid: [60, 60, 4]}
