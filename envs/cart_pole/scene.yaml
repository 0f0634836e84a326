# The masses, pole, rail and force are those of Gymnasium's CartPole-v1. The angle is 0 upright.
scene: {gravity: [0, -9.8]}

entities:
  track:
    physics: {mass: 0}
    visual:
      - {geometry: {rectangle: [5.3, 0.03]}, texture: &grey [150, 150, 150, 255]}
      - {geometry: {rectangle: [0.06, 0.24]}, pose: [-2.68, 0, 0], texture: *grey}
      - {geometry: {rectangle: [0.06, 0.24]}, pose: [2.68, 0, 0], texture: *grey}
  cart:
    physics: {mass: 1}
    visual: {geometry: {rectangle: [0.44, 0.2], radius: 0.03}, texture: [52, 120, 198, 255]}
  pole:
    pose: [0, 0.5, 0]
    physics: {mass: 0.1, inertia: 0.008333333}
    visual: {geometry: {capsule: {from: [0, -0.5], to: [0, 0.5], radius: 0.04}}, texture: [230, 126, 34, 255]}

joints:
  rail:
    type: prismatic
    parent: track
    child: cart
    position_min: -2.4
    position_max: 2.4
    max_effort: 10
    max_speed: 5
    pid: [15, 0, 4]
  hinge: {type: revolute, parent: cart, child: pole}
