"""The order in which joints are eliminated, and the fixed pattern of their factorisation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations


@dataclass
class Pattern:
    """Rows of the tables of the same names. Nodes are joints, numbered in elimination order."""

    order: list[int] = field(default_factory=list)
    node_of: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    entry_starts: list[int] = field(default_factory=lambda: [0])
    update_starts: list[int] = field(default_factory=lambda: [0])
    entries: list[tuple[int, int, int]] = field(default_factory=list)
    couplings: list[tuple[int, int, int]] = field(default_factory=list)
    updates: list[tuple[int, int, int]] = field(default_factory=list)
    path_lengths: list[int] = field(default_factory=list)
    """From each node to its root, and a final 0 for a body without joints."""


def _eliminate(neighbours: list[set[int]]) -> list[int]:
    """Order the joints, and leave in `neighbours` those that each one still meets at its turn.

    Each round takes unconnected joints of low degree. A chain so halves every round, which keeps
    the paths that contacts walk logarithmic in its length.
    """
    order: list[int] = []
    left = list(range(len(neighbours)))
    while left:
        left.sort(key=lambda joint: len(neighbours[joint]))
        widest = max(len(neighbours[left[0]]) + 1, 2)
        touched: set[int] = set()
        waiting = []
        for joint in left:
            around = neighbours[joint]
            if joint in touched or len(around) > widest:
                waiting.append(joint)
                continue
            order.append(joint)
            touched |= around
            for other in around:
                neighbours[other] |= around
                neighbours[other] -= {joint, other}
        left = waiting
    return order


def factor_pattern(joint_count: int, ends_by_body: Sequence[Sequence[int]]) -> Pattern:
    """`ends_by_body` lists, for each dynamic body, its ends: 2 * joint on side a, 2 * joint + 1 on side b."""
    neighbours: list[set[int]] = [set() for _ in range(joint_count)]
    for ends in ends_by_body:
        for first, second in combinations(ends, 2):
            neighbours[first >> 1].add(second >> 1)
            neighbours[second >> 1].add(first >> 1)
    pattern = Pattern(order=_eliminate(neighbours), node_of=[0] * joint_count)
    for node, joint in enumerate(pattern.order):
        pattern.node_of[joint] = node

    shared: dict[tuple[int, int], list[tuple[int, int, int]]] = {}
    for body, ends in enumerate(ends_by_body):
        for column, row in combinations(sorted(2 * pattern.node_of[end >> 1] + (end & 1) for end in ends), 2):
            shared.setdefault((row >> 1, column >> 1), []).append((row, column, body))

    below = [sorted(pattern.node_of[other] for other in neighbours[joint]) for joint in pattern.order]
    entry_of: dict[tuple[int, int], int] = {}
    for column, rows in enumerate(below):
        pattern.parents.append(rows[0] if rows else joint_count)
        for row in rows:
            entry_of[row, column], first = len(pattern.entries), len(pattern.couplings)
            pattern.couplings += shared.get((row, column), [])
            pattern.entries.append((row, first, len(pattern.couplings)))
        pattern.entry_starts.append(len(pattern.entries))
    for column, rows in enumerate(below):
        pattern.updates += [
            (entry_of[i, j], entry_of[i, column], entry_of[j, column]) for j, i in combinations(rows, 2)
        ]
        pattern.update_starts.append(len(pattern.updates))

    pattern.path_lengths = [0] * (joint_count + 1)
    for node in reversed(range(joint_count)):
        pattern.path_lengths[node] = 1 + pattern.path_lengths[pattern.parents[node]]
    return pattern
