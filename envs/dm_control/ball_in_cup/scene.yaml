# The dimensions are those of dm_control's ball_in_cup.xml. Neither the cup nor the ball can turn.
scene: {gravity: [0, -9.81]}

entities:
  ground:
    physics: &surface {mass: 0, elasticity: 0, static_friction: 1, softness: 0.019, softness_damping: 1.026,
                       softness_impedance: [0.9, 0.95, 0.001], soft_mass: 1.24, creep: 2}
    collision: {geometry: plane, mask: 2}
  cup:
    pose: [0, 0.6, 0]
    physics: {<<: *surface, mass: 0.06515291, soft_mass: 0.745}
    collision:
      - geometry: {capsule: {from: [-0.05, 0], to: [-0.05, -0.075], radius: 0.008}}
      - geometry: {capsule: {from: [-0.05, -0.075], to: [-0.025, -0.1], radius: 0.008}}
      - geometry: {capsule: {from: [-0.025, -0.1], to: [0.025, -0.1], radius: 0.008}}
      - geometry: {capsule: {from: [0.025, -0.1], to: [0.05, -0.075], radius: 0.008}}
      - geometry: {capsule: {from: [0.05, -0.075], to: [0.05, 0], radius: 0.008}}
    visual: {texture: [52, 120, 198, 255]}
  ball:
    pose: [0, 0.2, 0]
    physics: {<<: *surface, mass: 0.06544985, inertia: 0, soft_mass: 0.745, category: 2}
    collision: {geometry: {circle: 0.025}}
    visual: {texture: [230, 126, 34, 255]}

joints:
  cup:
    type: generic
    parent: world
    child: cup
    x: &slide {name: cup_x, stiffness: 20, damping: 3, max_effort: 5, max_speed: 1.5, pid: [100, 0, 5]}
    y: {<<: *slide, name: cup_z}
    angle: locked
  string: {type: tendon, parent: cup, child: ball, anchor: [0, -0.108], length_max: 0.3, limit_softness: 0.019,
           limit_softness_damping: 1.026, limit_softness_impedance: [0.9, 0.95, 0.001], limit_soft_mass: 0.62,
           entities_collide: true}
