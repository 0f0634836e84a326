scene: {gravity: [0, 0]}
entities:
  puck: {physics: {mass: 2, inertia: 1}}
joints:
  rail:
    {type: prismatic, parent: world, child: puck, position_min: -100, position_max: 300, max_effort: 100, max_speed: 5, pid: [50, 0, 20]}
