"""Scenes that have every kind of parameter."""

EVERYTHING = """
scene: {fluid: {density: 2, viscosity: 0.1}, size: [40, 40]}
entities:
  floor: {pose: [0, 1, 0], physics: {mass: 0, dynamic_friction: 0.8}, collision: {geometry: plane}}
  box:
    pose: [3, 1.4, 0.3]
    init_velocity: [2, 0, 1]
    physics: {center_of_mass: null, static_friction: 0.5}
    sites: {tip: [0.5, 0.1]}
    collision:
      - {geometry: {rectangle: [1, 0.4], radius: 0.02}, pose: [0.1, 0, 0.4]}
      - {geometry: {circle: 0.2}, pose: [0.3, 0.1, 0], creep: 1, dynamic_friction: 0.2}
      - {geometry: {polygon: [[0, 0], [0.4, 0], [0.1, 0.3]]}, pose: [-0.3, 0.1, 1]}
  upper: {pose: [6, 3, 0.2], physics: {center_of_mass: [0.1, 0]},
          collision: {geometry: {capsule: [1, 0.03]}, pose: [0, 0, 0.3]}}
  lower: {pose: [7, 3, 0], physics: {inertia: 0.0004}}
  puck: {pose: [9, 3, 0], physics: {fluid_box: [0.3, 0.2, 0.1]}, collision: {geometry: {circle: 0.2}}}
  bob: {pose: [12, 3, 0.5], collision: {geometry: {rectangle: [0.3, 0.2]}}}
  cart: {pose: [20, 1.7, 0], physics: {mass: 9}, collision: {geometry: {rectangle: [2, 0.2]}}}
  cargo: {pose: [20.4, 2, 0.1], physics: {mass: 3}, collision: {geometry: {chain: [[0, 0], [0.2, 0.1], [0.4, 0]]}}}
  front: {pose: [20.8, 1.2, 0], collision: {geometry: {circle: 0.2}}}
  back: {pose: [19.2, 1.2, 0], collision: {geometry: {circle: 0.2}}}
joints:
  hinge: {type: revolute, parent: world, child: upper, world_anchor: [5.5, 3], angle_min: -1, angle_max: 1,
          pid: [9, 1, 1], max_effort: 9, armature: 0.1, dry_friction: 0.1}
  passive: {type: revolute, parent: upper, child: lower, world_anchor: [6.5, 3]}
  rail: {type: generic, parent: world, child: puck, x: {min: -1, max: 1, pid: [5, 0, 1], name: slide},
         y: free, angle: free}
  tendon: {type: tendon, parent: world, child: puck, anchor: [9, 5], pid: [20, 0, 2], target: 2, max_effort: 50}
  spring: {type: spring, parent: puck, child: bob, child_anchor: [0.1, 0.05]}
  rope: {type: distance, parent: world, child: bob, anchor: [11, 5], rope: true}
  hoist: {type: pulley, parent: bob, child: puck, anchor: [0, 0.1], ground_anchor: [12, 6], child_ground_anchor: [9, 6]}
  hand: {type: target, child: bob}
  strap: {type: weld, parent: cart, child: cargo, anchor: [0.4, 0.1]}
  axle: {type: wheel, parent: cart, child: front, position_min: -0.1, position_max: 0.1, control_mode: velocity}
  trailing: {type: wheel, parent: cart, child: back, suspension_damping: 20}
couplings:
  belt: {joints: {hinge: 1, passive: 0.5}, control_mode: effort, min: -2, max: 2}
  gear: {joints: {hinge: 1, rail.angle: 0.5}}
"""
