# The hand's frame is the wrist, 80 mm above the peg's tip. Its motors have only a P gain on speed, which makes it a
# generalised damper (Whitney, 1977): a blocked hand pushes with a force in proportion to the speed that was asked for.
scene: {gravity: [0, -9.81]}

entities:
  # Each jaw's frame is its corner at the mouth of the hole. The task places them.
  left:
    pose: [-0.0155, 0, 0]
    physics: &steel {mass: 0, elasticity: 0, static_friction: 0.5, dynamic_friction: 0.5}
    collision: {geometry: {rectangle: [0.2, 0.07]}, pose: [-0.1, -0.035, 0]}
    visual: &jaw {texture: [160, 170, 184, 255]}
  right:
    pose: [0.0155, 0, 0]
    physics: *steel
    collision: {geometry: {rectangle: [0.2, 0.07]}, pose: [0.1, -0.035, 0]}
    visual: *jaw
  bench:
    pose: [0, -0.062, 0]
    physics: *steel
    visual: {geometry: plane}
  peg:  # Its frame is its tip. The corners are rounded, or the solver would let them slip past the jaws' corners.
    physics: {<<: *steel, mass: 0.05, center_of_mass: [0, 0.04], gravity_scale: 0}
    collision: {geometry: {rectangle: [0.0298, 0.0798], radius: 0.0001}, pose: [0, 0.04, 0]}
    visual: {texture: [230, 126, 34, 255]}
  hand:
    pose: [0, 0.08, 0]
    physics: {mass: 1, inertia: 0.002, gravity_scale: 0}  # the robot carries its own weight, and the peg's
    # The solver's tolerances follow the smallest moving body. This hub puts them well inside the least clearance.
    collision: {geometry: {circle: 0.004}, mask: 0}
    visual: {geometry: {rectangle: [0.042, 0.018], radius: 0.002}, texture: [52, 120, 198, 255]}

joints:
  grasp: {type: weld, parent: hand, child: peg}
  wrist:
    type: generic
    parent: world
    child: hand
    x: &slide {name: x, min: -0.1, max: 0.1, control_mode: velocity, pid: [400, 0, 0], max_speed: 0.1, max_effort: 60}
    y: {<<: *slide, name: y, min: -0.058, max: 0.07}
    angle: {name: angle, min: -0.4, max: 0.4, control_mode: velocity, pid: [2, 0, 0], max_speed: 1, max_effort: 3}
