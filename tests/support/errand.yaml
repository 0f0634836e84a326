scene: {gravity: [0, 0]}
entities:
  table: {physics: {mass: 0}}
  puck:
    physics: {mass: 1}
    visual: {geometry: {circle: 0.08}}
joints:
  drive:
    type: generic
    parent: table
    child: puck
    x: {name: east, max_effort: 6, damping: 1, control_mode: effort}
    y: {name: north, max_effort: 6, damping: 1, control_mode: effort}
    angle: locked
