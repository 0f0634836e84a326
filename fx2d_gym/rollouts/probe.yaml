# A little of everything that the engine does, all of it under way within a fifth of a second. See probe.py.
# Every pose has the angle 0, so that no C library's sine has a say in the model.
scene:
  fluid: {density: 20, viscosity: 0.05}
entities:
  ground:
    physics: {mass: 0, static_friction: 0.8, dynamic_friction: 0.6}
    collision: {geometry: plane, mask: 1}
  hill:
    physics: {mass: 0, static_friction: 0.5}
    collision: {geometry: {terrain: {spacing: 0.5, start: 4, heights: [0.3, 0.1, 0.4]}}, category: 2, mask: 2}
  crate: {pose: [0, 0.1, 0], init_velocity: [0.6, 0, 0], collision: {geometry: {rectangle: [0.4, 0.2]}}}
  wedge: {pose: [0.1, 0.3, 0], init_velocity: [0, -1, 2], collision: {geometry: {polygon: [[0, 0], [0.2, 0], [0, 0.15]]}}}
  ball: {pose: [1, 0.3, 0], init_velocity: [1, -6, 0], physics: {elasticity: 0.7}, collision: {geometry: {circle: 0.1}}}
  cushion:
    pose: [2, 0.1, 0]
    init_velocity: [0.3, -0.5, 0]
    physics: {softness: 0.02, soft_mass: 1, softness_damping: 0.6, softness_impedance: [0.5, 0.9, 0.02], creep: 0.5}
    collision: {geometry: {capsule: [0.3, 0.1]}}
  log: {pose: [4.3, 0.32, 0], init_velocity: [1, -1, 0], collision: {geometry: {capsule: [0.2, 0.05]}, category: 2, mask: 2}}
  chassis: {pose: [3, 0.4, 0], physics: {mass: 3, inertia: 0.5, vel_damping: 0.2}}
  wheel: {pose: [3, 0.1, 0], collision: {geometry: {circle: 0.1}}}
  upper: {pose: [0.5, 2, 0], physics: {inertia: 0.1, center_of_mass: [0.1, 0]}}
  lower: {pose: [1.5, 2, 0], init_velocity: [0, 0, 6], physics: {inertia: 0.05}}
  tool: {pose: [2, 2, 0], physics: {mass: 0.2, inertia: 0.01, gravity_scale: 0.5}}
  pinion: {pose: [3, 2, 0], physics: {inertia: 0.02}}
  rack: {pose: [4, 2, 0]}
  crank: {pose: [5.2, 2, 0], init_velocity: [0, 1, 5], physics: {inertia: 0.02}}
  rod: {pose: [5.8, 2.2, 0], physics: {inertia: 0.1}}
  bucket: {pose: [7, 2, 0], init_velocity: [1, 0, 0], physics: {mass: 2}}
  weight: {pose: [8, 2, 0]}
  puck: {pose: [11, 2, 0], init_velocity: [1, 0.5, 3], physics: {gravity_scale: 0, table_friction: 0.2}}
  bob: {pose: [9, 2, 0], init_velocity: [2, -1, 0]}
joints:
  axle: {type: wheel, parent: chassis, child: wheel, control_mode: velocity, target: -9, pid: [0.5, 1, 0], max_effort: 3}
  shoulder: {type: revolute, parent: world, child: upper, anchor: [0, 2], target: 0.4, pid: [90, 50, 9], max_effort: 40}
  elbow: {type: revolute, parent: upper, child: lower, world_anchor: [1, 2], angle_min: -0.01, angle_max: 0.005, damping: 0.1}
  wrist: {type: weld, parent: lower, child: tool, angular_compliance: 0.05}
  drive:
    {type: revolute, parent: world, child: pinion, anchor: [3, 2], control_mode: effort, target: 3, max_effort: 4,
     armature: 0.01, dry_friction: 0.3, no_load_speed: 8, motor_lag: 0.02, backlash: 0.02}
  slide: {type: prismatic, parent: world, child: rack, stiffness: 20, position_max: 0.01, limit_softness: 0.02}
  bearing: {type: revolute, parent: world, child: crank, anchor: [5, 2]}
  pin: {type: revolute, parent: crank, child: rod, world_anchor: [5.4, 2]}
  rocker: {type: distance, parent: world, child: rod, anchor: [6, 1.5]}
  hoist: {type: pulley, parent: bucket, child: weight, ground_anchor: [7, 3], child_ground_anchor: [8, 3], ratio: 1.5}
  tether: {type: distance, parent: world, child: bob, anchor: [9, 3], rope: true, length: 1.02}
  cable: {type: tendon, parent: world, child: puck, anchor: [10.5, 2], length_max: 0.51, limit_compliance: 0.01,
          limit_softness: 0.05}
  muscle: {type: tendon, parent: weight, child: bob, control_mode: effort, target: -3, stiffness: 5}
  thread: {type: spring, parent: world, child: bob, anchor: [8.5, 2], break_force: 45}
  hand: {type: target, child: bucket, target: [6.5, 2], max_force: 5}
couplings:
  gear: {joints: {slide: 1, drive: -0.1}}
