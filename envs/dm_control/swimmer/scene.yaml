# Seen from above. The dimensions are those of dm_control's swimmer.xml, with six links.
scene: {gravity: [0, 0], fluid: {density: 3000}}

entities:
  head:
    physics: &link {mass: 0.01, inertia: 8.336667e-6, fluid_box: [0.002, 0.1, 0.02]}
    visual:
      - &blue {geometry: {capsule: {from: [0, -0.05], to: [0, 0.05], radius: 0.01}}, texture: [52, 120, 198, 255]}
      - {geometry: {capsule: {from: [0, -0.042], to: [0, -0.002], radius: 0.02}}, texture: [230, 126, 34, 255]}
  segment_0: {pose: [0, 0.1, 0], physics: *link, visual: *blue}
  segment_1: {pose: [0, 0.2, 0], physics: *link, visual: *blue}
  segment_2: {pose: [0, 0.3, 0], physics: *link, visual: *blue}
  segment_3: {pose: [0, 0.4, 0], physics: *link, visual: *blue}
  segment_4: {pose: [0, 0.5, 0], physics: *link, visual: *blue}

joints:
  joint_0: &hinge
    type: revolute
    parent: head
    child: segment_0
    anchor: [0, 0.05]
    angle_min: -1.0471976
    angle_max: 1.0471976
    limit_softness: 0.04
    limit_softness_damping: 1.118
    limit_softness_impedance: [0.0001, 0.8, 0.1]
    limit_soft_mass: 2.69e-05
    armature: 1e-6
    max_effort: 5e-4
    max_speed: 6
    pid: [1e-3, 0, 1e-4]
  joint_1: {<<: *hinge, parent: segment_0, child: segment_1, limit_soft_mass: 3.615e-05}
  joint_2: {<<: *hinge, parent: segment_1, child: segment_2, limit_soft_mass: 3.673e-05}
  joint_3: {<<: *hinge, parent: segment_2, child: segment_3, limit_soft_mass: 3.615e-05}
  joint_4: {<<: *hinge, parent: segment_3, child: segment_4}
