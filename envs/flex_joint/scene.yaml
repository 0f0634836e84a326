# Seen from above. The motor turns the hub, and only the two springs turn the arm.
scene: {gravity: [0, 0]}

entities:
  hub:
    physics: {mass: 1, inertia: 0.05}
    visual:
      - {geometry: {capsule: {from: [0, -0.16], to: [0, 0.16], radius: 0.022}}, texture: &blue [52, 120, 198, 255]}
      - {geometry: {circle: 0.08}, texture: *blue}
  arm:
    pose: [0.3, 0, 0]
    physics: {mass: 0.3, inertia: 0.009}
    visual: {geometry: {capsule: [0.6, 0.014]}, texture: [150, 150, 150, 255]}
  load:
    pose: [0.6, 0, 0]
    physics: {mass: 0.2, inertia: 0.0002}
    visual: {geometry: {circle: 0.045}, texture: [230, 126, 34, 255]}

joints:
  motor:
    type: revolute
    parent: world
    child: hub
    angle_min: -2
    angle_max: 2
    damping: 0.05
    max_effort: 1.5
    max_speed: 5
    pid: [3, 0, 0.6]
  flex: {type: revolute, parent: hub, child: arm, angle_min: -0.9, angle_max: 0.9}
  left_spring: &spring
    type: spring
    parent: hub
    child: arm
    anchor: [0, 0.16]
    child_anchor: [-0.05, 0]
    frequency: 3
    damping_ratio: 0.02
  right_spring: {<<: *spring, anchor: [0, -0.16]}
  clamp: {type: weld, parent: arm, child: load}
