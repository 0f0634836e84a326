scene: {gravity: [0, -9.81]}

entities:
  arm:
    pose: [-0.6, 0, 0]
    physics: {mass: 1}
    visual: {geometry: {capsule: [0.8, 0.05]}, texture: [230, 126, 34, 255]}
  rail:
    pose: [1.2, 0, 0]
    physics: {mass: 0}
    visual: {geometry: {rectangle: [2.3, 0.03]}, texture: [150, 150, 150, 255]}
  carriage:
    pose: [1.2, 0, 0]
    physics: {mass: 2}
    visual: {geometry: {rectangle: [0.3, 0.2]}, texture: [52, 120, 198, 255]}

joints:
  hinge:
    type: revolute
    parent: world
    child: arm
    anchor: [-1, 0]
    angle_min: -2
    angle_max: 2
    damping: 0.1
    max_effort: 12
    max_speed: 6
    pid: [60, 100, 6]
  slider:
    type: prismatic
    parent: rail
    child: carriage
    position_min: -1
    position_max: 1
    damping: 1
    max_effort: 30
    max_speed: 3
    pid: [250, 50, 40]
