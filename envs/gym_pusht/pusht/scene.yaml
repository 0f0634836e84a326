# The table is seen from above. One of the original's pixels is a millimetre here, and y points up.
#
# The original takes Euler steps of h = 10 ms in Chipmunk. In each one the block loses all its speed, and a contact that
# overlaps stops closing and gives up 1 - 0.9^0.6 = 6.1% of its depth. `mujoco_euler` is that law at softness = 2 h and
# (h / (softness softness_damping))² = 0.061. No shape has friction, since the original sets it only on the bodies.
scene: {gravity: [0, 0], soft_law: mujoco_euler}

entities:
  walls:
    physics: &surface {mass: 0, elasticity: 0, softness: 0.02, softness_damping: 2.02, soft_mass: 100}
    collision:
      - {geometry: {plane: [1, 0]}, pose: [0.007, 0, 0], category: 2}
      - {geometry: {plane: [0, 1]}, pose: [0, 0.007, 0], category: 2}
      - {geometry: {plane: [-1, 0]}, pose: [0.504, 0, 0], category: 2}
      - {geometry: {plane: [0, -1]}, pose: [0, 0.504, 0], category: 2}
    visual:
      geometry: {chain: [[0.007, 0.007], [0.504, 0.007], [0.504, 0.504], [0.007, 0.504], [0.007, 0.007]]}
  block:
    pose: [0.256, 0.3, 0]
    # The original's centre is the mean of the two parts' centres. Its inertia is twice the bar's about the frame.
    physics: {<<: *surface, mass: 1, inertia: 0.003, center_of_mass: [0, 0.045], velocity_damping: 1.0e+5}
    collision:
      - {geometry: {rectangle: [0.12, 0.03]}, pose: [0, 0.015, 0], mask: 1}
      - {geometry: {rectangle: [0.03, 0.09]}, pose: [0, 0.075, 0], mask: 1}
      # A wall can meet only the convex hull, which makes half as many pairs.
      - {geometry: {polygon: [[-0.06, 0], [0.06, 0], [0.06, 0.03], [0.015, 0.12], [-0.015, 0.12], [-0.06, 0.03]]}, pose: [0, 0.04826087, 0], mask: 2}
    visual:
      geometry: {polygon: [[-0.06, 0], [0.06, 0], [0.06, 0.03], [0.015, 0.03], [0.015, 0.12], [-0.015, 0.12], [-0.015, 0.03], [-0.06, 0.03]]}
      pose: [0, 0.04071429, 0]
      texture: [119, 136, 153, 255]
  pusher:
    # The original's is kinematic. This one is too heavy for the block to slow, and passes through the walls too.
    physics: {<<: *surface, mass: 89916.67, inertia: 0, mask: 1}
    collision: {geometry: {circle: 0.0149}}  # less the overlap that Chipmunk allows
    visual: {geometry: {circle: 0.015}, texture: [52, 120, 198, 255]}

joints:
  # The original's law is v += h (100 error - 20 v). A substep here is the same for gains of 100 M and 20 M, if the mass
  # is M (1 - 20 h / 2 - 100 h² / 12), and the damping is less by the 0.093% that the solver adds to it.
  servo:
    type: generic
    parent: world
    child: pusher
    x: &axis {name: x, stiffness: 1.0e+7, damping: 1998150}
    y: {<<: *axis, name: y}
    angle: free
