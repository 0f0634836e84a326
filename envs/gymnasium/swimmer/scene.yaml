# The sizes, masses, limits, gears and fluid are those of Gymnasium's Swimmer-v5, seen from above.
scene: {gravity: [0, 0], fluid: {density: 4000, viscosity: 0.1}}

entities:
  torso:
    pose: [1, 0, 0]
    # With the armatures of the original's root: 0.1 kg at the origin, and 0.1 kg m².
    physics: {mass: 35.70471674, inertia: 4.11728597, center_of_mass: [-0.00280075, 0],
              fluid_box: &box [1.136248, 0.1711552, 0.1711552]}
    visual: &look {geometry: {capsule: [1, 0.1]}, texture: [230, 126, 34, 255]}
  mid:
    physics: &link {mass: 35.60471674, inertia: 3.91756604, fluid_box: *box}
    visual: &blue {<<: *look, texture: [52, 120, 198, 255]}
  back:
    pose: [-1, 0, 0]
    physics: *link
    visual: *blue

joints:
  neck: &hinge
    type: revolute
    parent: torso
    child: mid
    world_anchor: [0.5, 0]
    angle_min: -1.74532925
    angle_max: 1.74532925
    limit_softness: 0.019
    limit_softness_damping: 1.026
    limit_softness_impedance: [0.9, 0.95, 0.001]
    limit_soft_mass: 49.3
    armature: 0.1
    max_effort: 150
    max_speed: 6
    pid: [300, 0, 60]
  tail: {<<: *hinge, parent: mid, child: back, world_anchor: [-0.5, 0], limit_soft_mass: 48.3}
