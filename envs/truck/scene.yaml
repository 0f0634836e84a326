# A short, tall truck: at full throttle it lifts its front wheel.
scene: {gravity: [0, -9.81]}

entities:
  ground:
    physics: &grip {mass: 0, elasticity: 0, static_friction: 1.2, dynamic_friction: 1.2}
    collision: {geometry: {terrain: {start: -12, spacing: 0.8, count: 201}}}
  chassis:
    pose: [0, 1.05, 0]
    physics: {mass: 260, inertia: 130, elasticity: 0, static_friction: 0.4, dynamic_friction: 0.4, group: 1, category: 2}
    collision: {geometry: {capsule: [2.1, 0.2]}}
    visual:
      - {geometry: {polygon: [[-0.45, -0.3], [0.6, -0.3], [0.25, 0.3], [-0.4, 0.3]], radius: 0.04}, pose: [0.309, 0.393, 0],
         texture: &orange [230, 126, 34, 255]}
      - {geometry: {polygon: [[-0.3, -0.16], [0.39, -0.16], [0.19, 0.16], [-0.28, 0.16]]}, pose: [0.303, 0.47, 0],
         texture: [214, 232, 248, 255]}
      - {geometry: {rectangle: [0.75, 0.4]}, pose: [-0.68, 0.38, 0], texture: &blue [52, 120, 198, 255]}
      - {geometry: {rectangle: [2.3, 0.2], radius: 0.1}, texture: *orange}
  rear_wheel: &wheel
    pose: [-0.85, 0.42, 0]
    physics: {<<: *grip, mass: 20, inertia: 2, group: 1, category: 2}
    collision: {geometry: {circle: 0.4}}
    visual:
      - {geometry: {circle: 0.4}, texture: [45, 52, 64, 255]}
      - {geometry: {circle: 0.22}, texture: [141, 180, 226, 255]}
      - {geometry: {capsule: [0.3, 0.04]}, texture: *blue}
  front_wheel: {<<: *wheel, pose: [0.85, 0.42, 0]}

joints:
  rear: &axle
    type: wheel
    parent: chassis
    child: rear_wheel
    position_min: -0.1
    position_max: 0.3
    suspension_stiffness: 12000
    suspension_damping: 1000
    damping: 25
    control_mode: velocity
    pid: [200, 0, 0]
    max_effort: 700
    max_speed: 28
  front: {<<: *axle, child: front_wheel}
