# The rope holds the load at its centre, so the load does not turn.
scene: {gravity: [0, -9.81]}

entities:
  gantry:
    physics: {mass: 0}
    visual:
      - {geometry: {rectangle: [5.6, 0.08]}, texture: &grey [150, 150, 150, 255]}
      - {geometry: &post {rectangle: [0.08, 2.1]}, pose: [-2.76, -1.05, 0], texture: *grey}
      - {geometry: *post, pose: [2.76, -1.05, 0], texture: *grey}
      - {geometry: {rectangle: [6.0, 0.04]}, pose: [0, -2.1, 0], texture: *grey}
  trolley:
    physics: {mass: 3}
    visual: {geometry: {rectangle: [0.36, 0.14], radius: 0.03}, texture: [52, 120, 198, 255]}
  load:
    pose: [0, -1.5, 0]
    physics: {mass: 1, inertia: 0}
    visual: {geometry: {rectangle: [0.28, 0.22], radius: 0.01}, texture: [230, 126, 34, 255]}

joints:
  rail:
    type: prismatic
    parent: gantry
    child: trolley
    position_min: -2.4
    position_max: 2.4
    damping: 1
    max_effort: 15
    max_speed: 3
    pid: [20, 0, 10]
  rope: {type: distance, parent: trolley, child: load, rope: true}
