# Seen from above. The dimensions are those of dm_control's point_mass.xml.
# In its easy task each tendon pulls on one joint alone, so here the motors are on the joints.
scene: {gravity: [0, 0]}

entities:
  arena:
    physics: {mass: 0}
    visual: {geometry: {chain: [[-0.3, -0.3], [0.3, -0.3], [0.3, 0.3], [-0.3, 0.3], [-0.3, -0.3]]}, texture: [150, 150, 150, 255]}
  pointmass:
    physics: {mass: 0.3}
    visual: {geometry: {circle: 0.01}, texture: [230, 126, 34, 255]}

joints:
  root:
    type: generic
    parent: arena
    child: pointmass
    x: &slide
      name: root_x
      min: -0.29
      max: 0.29
      limit_softness: 0.038
      limit_softness_damping: 1.026
      limit_softness_impedance: [0.9, 0.95, 0.001]
      limit_soft_mass: 5.7
      damping: 1
      max_effort: 0.1
      max_speed: 0.1
      pid: [4, 0, 2]
    y: {<<: *slide, name: root_y}
    angle: locked
