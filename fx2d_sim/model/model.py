"""A blueprint as the kernels want it: shared integer tables, and one world's starting state."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.kernels.collision.narrow_phase import SEAMS
from fx2d_sim.kernels.constants import MOST_UNCULLED_PAIRS, PAIRS_PER_SHAPE
from fx2d_sim.kernels.data.tables import DYNAMIC, NONE, STATIC, AxisInfo, BodyInfo, Stage
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.records import Changes, Memory, field_slot
from fx2d_sim.model import parameters
from fx2d_sim.model.colliders import list_colliders, scale_and_thickness
from fx2d_sim.model.couplings import closed_loops, with_ropes
from fx2d_sim.model.elimination import factor_pattern
from fx2d_sim.model.linkage import link_rank, span_joints
from fx2d_sim.model.pairs import list_fixed_pairs
from fx2d_sim.spec.parts import MAX_VERTICES, WORLD, Blueprint, BodyKind, BodyPart, FrameKind, JointPart

State = NDArray[np.float32]

MOST_JOINTS_ON_A_BODY = 200
"""The joints of one dynamic body are all coupled, so their cost grows as the cube of their number."""
HEADER = 2 * len(World.sections)
"""Integers: each table's offset and length."""
LEAPFROG_STAGES = Stage.STABILISING_INERTIA | Stage.CURVATURE_CORRECTION | Stage.REFINEMENT | Stage.MANIFOLD_REUSE
"""MuJoCo's Euler step has none of them."""


def _runs(owners: list[int], count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each of `count` bodies' rows begin and end, in a table that is sorted by body."""
    lengths = np.bincount(np.array(owners, int), minlength=count)
    ends = lengths.cumsum()
    return ends - lengths, ends


class Model:
    """The last body is the world's own. `blueprint` is not updated by `write_body` and `write_joint`."""

    _disabled: ClassVar[Stage] = Stage(0)
    """The solver stages that models built from now on leave out."""

    def __init__(
        self,
        blueprint: Blueprint,
        *,
        broad_phase: bool | None = None,
        sleeping: bool = False,
        pair_capacity: int | None = None,
    ) -> None:
        self.blueprint = blueprint
        bodies, joints = (*blueprint.bodies, BodyPart(kind=BodyKind.STATIC)), with_ropes(blueprint)
        self.joints = joints
        """The blueprint's, and then the pulleys' ropes."""
        kinds = np.fromiter([body.kind for body in bodies], int)
        self._dynamic: list[bool] = (kinds == DYNAMIC).tolist()
        self._sides = [(joint.a % len(bodies), joint.b % len(bodies)) for joint in joints]
        self._coupled = {3 * term.joint + term.axis for joint in joints for term in joint.terms}
        real = (3 * j + k for j, joint in enumerate(joints) for k in range(3) if joint.axes[k].drivetrain)
        self.drivetrain_rows = {axis: row for row, axis in enumerate(real)}
        """By the row of `axes`."""
        self.weight_rows: dict[int, range] = {}
        """By the coupling or pulley."""
        self._ranks = [link_rank(joint) for joint in joints]
        colliders = list_colliders(blueprint)
        self.first_shape, self._curves = colliders.first_shape, colliders.curves
        for curve in filter(None, (axis.limit_softness_impedance for joint in joints for axis in joint.axes)):
            self._curves.setdefault(curve, len(self._curves))
        rubs = any(body.table_friction for body in bodies)
        self.shape_body: list[int] = colliders.infos["body"].tolist()

        shared = self._describe_joints(kinds)
        shared["shape_infos"] = colliders.infos
        fixed, self.loose_pairs = (
            (None, 0) if broad_phase or sleeping else list_fixed_pairs(shared, blueprint, broad_phase is False)
        )
        switching = any(body.switched for body in bodies)
        self.broad_phase, culling = fixed is None, len(fixed or ()) > (0 if switching else MOST_UNCULLED_PAIRS)
        shared["fixed_pairs"] = fixed or []
        owners = colliders.infos["body"]
        free = ((kinds == DYNAMIC) & (shared["body_infos"]["first_node"] == len(joints)))[owners].any()
        euler, bounded = blueprint.integrator == "mujoco_euler", blueprint.size is not None
        disabled, explicit = self._disabled | LEAPFROG_STAGES * euler, euler or blueprint.soft_law == "mujoco_euler"
        shared["options"] = [
            (self.broad_phase, sleeping, bounded, 0, 0, disabled, free, culling, explicit, euler, self._mechanisms)
        ]
        self.fixed_pairs: list[tuple[int, int]] = [pair[:2] for pair in shared["fixed_pairs"]]

        owned: dict[str, Any] = {
            "shapes": colliders.shapes,
            "vertices": colliders.vertices,
            "heights": colliders.heights,
            "impedances": list(self._curves),
            "table_frictions": [(body.table_friction, (0.0, 0.0, 0.0)) for body in bodies] if rubs else [],
            "centripetal_lags": [(lag, 0.0)] * len(bodies) if (lag := blueprint.centripetal_lag) else [],
            "frames": [(*body.center, 1.0, 1.0, 1.0, 1.0, 1.0) for body in bodies],
            "weights": [term.weight for joint in joints for term in joint.terms],
        }
        shapes = len(colliders.shapes)
        self._lengths = {name: len(rows) for name, rows in (shared | owned).items()}
        self._lengths |= dict.fromkeys(["settings", "old_bodies", "progress", "attempts", "counts"], 1)
        self._lengths |= dict.fromkeys(["bodies", "motions", "loads", "islands"], len(bodies))
        self._lengths |= dict.fromkeys(
            ["trials", "motions_before", "motions_after", "shifts", "first_links"], len(bodies)
        )
        self._lengths |= dict.fromkeys(["joints", "pivots", "tree"], len(joints))
        self._lengths |= dict.fromkeys(["axes", "axis_infos", "joint_rows", "limits", "limit_rows"], 3 * len(joints))
        self._lengths |= dict.fromkeys(["drivetrains", "rotors", "drivetrain_rows"], len(self.drivetrain_rows))
        drags = [blueprint.drags[body] for body in shared["movers"]] if blueprint.drags else []
        self._lengths |= dict.fromkeys(["drags", "drag_changes", "drag_lags"], len(drags))
        self._lengths |= dict.fromkeys(["rubbing", "rubbing_rows"], len(bodies) * rubs)
        self._lengths["bias_accelerations"] = len(bodies) * (euler or blueprint.soft_law != "exact")
        self._lengths["arcs"] = len(bodies) * euler
        self._lengths["lagged_accelerations"] = self._lengths["centripetal_lags"]
        self._limit_paths += sum(self._path_lengths) * rubs
        self._lengths |= dict.fromkeys(["boxes", "next_in_cell", "grown"], shapes * (self.broad_phase or culling))
        parted = self.broad_phase and bool(joints) and self._mechanisms + free > 1 and not (switching or drags)
        self._lengths |= {
            "refinements": len(bodies) * parted,
            "live_nodes": len(joints) * parted,
            "live": len(bodies) * switching,
            "live_movers": len(shared["movers"]),
            "live_pairs": len(self.fixed_pairs) * switching,
            "jacobians": 2 * len(shared["terms"]),
            "blocks": len(shared["entries"]),
            "corners": SEAMS + 2 * MAX_VERTICES,
            "probe": MAX_VERTICES,
            "neighbours": 2 * shapes,
            "cells": max(64, 1 << (2 * shapes).bit_length()) * self.broad_phase,
        }
        shared["saved_slots"], shared["forgotten_slots"] = (
            self._slots_with(flag, shared["movers"]) for flag in Changes
        )
        self._lengths |= dict.fromkeys(["saved_slots", "checkpoint"], len(shared["saved_slots"]))
        self._lengths["forgotten_slots"] = len(shared["forgotten_slots"])
        self._lay_out(len(fixed) if fixed is not None else pair_capacity or PAIRS_PER_SHAPE * shapes)

        for name, rows in shared.items():
            self.shared_rows(name)[:] = rows
        self.initial: State = np.zeros(self.slots, np.float32)
        for name, rows in owned.items():
            self.rows(self.initial, name)[:] = rows
        settings, pairs = self.rows(self.initial, "settings"), self.rows(self.initial, "pairs")
        sizes = scale_and_thickness(colliders, bodies, kinds == DYNAMIC)
        given = (*blueprint.gravity, *(blueprint.size or (0, 0)), len(self.fixed_pairs), *sizes)
        parameters.as_grid(settings)[0, : len(given)] = given
        settings["euler"] = euler
        if self.fixed_pairs:
            pairs["shape_a"], pairs["shape_b"] = zip(*self.fixed_pairs, strict=True)
        parameters.write_motions(self.rows(self.initial, "bodies"), bodies)
        parameters.write_bodies(self.rows(self.initial, "bodies"), bodies)
        parameters.write_drags(self.rows(self.initial, "drags"), drags)
        self._write_joints(self.initial, slice(None), joints)
        self._write_linkage()

    def _list_terms(self) -> tuple[list[tuple[int, int, int, int, int]], dict[int, tuple[int, int]]]:
        """Rows of `terms`, with joints in place of nodes, and each coupling's run of further ones."""
        terms = [(index, *sides, NONE, NONE) for index, sides in enumerate(self._sides)]
        runs, weights = {}, 0
        for index, joint in enumerate(self.joints):
            if joint.terms:
                self.weight_rows[index], weights = (
                    range(weights, weights + len(joint.terms)),
                    weights + len(joint.terms),
                )
                terms[index], *further = (
                    (index, *self._sides[term.joint], 3 * term.joint + term.axis, row)
                    for term, row in zip(joint.terms, self.weight_rows[index], strict=True)
                )
                runs[index] = len(terms), len(terms) + len(further)
                terms += further
        return terms, runs

    def _describe_joints(self, kinds: NDArray[Any]) -> dict[str, Any]:
        joints, (terms, further) = self.joints, self._list_terms()
        apart = [(a, b, NONE) for a, b in self.blueprint.no_collision]
        for index, (joint, sides) in enumerate(zip(self.blueprint.joints, self._sides, strict=False)):
            if sides[0] == sides[1] and not joint.terms:
                raise ValueError(f"joint {index} joins a body to itself")
            if not (joint.collide or WORLD in (joint.a, joint.b)):
                apart.append((*sides, index))
        ends: dict[int, list[int]] = defaultdict(list)
        hubs = [term[1] for term in terms]
        for index, (joint_index, a, b, _, _) in enumerate(terms):
            for side, body in enumerate((a, b)):
                if self._dynamic[body]:
                    ends[body].append(2 * index + side)
                    hubs[joint_index] = body
        exclusions = sorted(chain(apart, [(b, a, index) for a, b, index in apart]))
        if (most := max(map(len, ends.values()), default=0)) > MOST_JOINTS_ON_A_BODY:
            raise ValueError(f"a moving body has {most} joints, and the limit is {MOST_JOINTS_ON_A_BODY}")

        jointed = sorted(ends)
        sources = {index: {term.joint for term in joints[index].terms} for index in further}
        pattern = factor_pattern([term[0] for term in terms], [ends[body] for body in jointed], sources)
        self._node_of, self._mechanisms = np.array(pattern.node_of, int), pattern.parents.count(len(joints))
        infos = np.zeros(len(kinds), BodyInfo.dtype)
        infos["kind"], infos["first_node"] = kinds, len(joints)
        infos["first_node"][jointed] = [run[0][0] for run in pattern.body_ends]
        infos["first_end"], infos["last_end"] = _runs([body for body in jointed for _ in ends[body]], len(kinds))
        infos["first_exclusion"], infos["last_exclusion"] = _runs([body for body, _, _ in exclusions], len(kinds))
        self._path_lengths: list[int] = np.array(pattern.path_lengths)[infos["first_node"]].tolist()
        self._limit_paths = sum(self._path_lengths[a] + self._path_lengths[b] for _, a, b, _, _ in terms)
        entry_at, update_at, node_of = pattern.entry_starts, pattern.update_starts, pattern.node_of
        return {
            "body_infos": infos,
            "movers": np.flatnonzero(kinds != STATIC),
            "body_ends": [end for run in pattern.body_ends for _, end in run],
            "exclusions": [exclusion[1:] for exclusion in exclusions],
            "nodes": [
                (
                    *(*terms[j][:3], 0, pattern.parents[n], *entry_at[n : n + 2], *update_at[n : n + 2], 0, 0, 0),
                    *(*further.get(j, (0, 0)), *pattern.diagonals.get(n, (0, 0)), hubs[j]),
                )
                for n, j in enumerate(pattern.order)
            ],
            "terms": [
                (node_of[j], a, b, NONE if source == NONE else 3 * node_of[source // 3] + source % 3, weight)
                for j, a, b, source, weight in chain(map(terms.__getitem__, pattern.order), terms[len(joints) :])
            ],
            "entries": pattern.entries,
            "shared_bodies": [(row, column, jointed[body]) for row, column, body in pattern.shared_bodies],
            "updates": pattern.updates,
        }

    def _slots_with(self, flag: Changes, movers: NDArray[np.intp]) -> NDArray[np.intp]:
        """No step changes a static body, but it may be given a force."""
        found, start = [], 0
        for name, section in World.sections.items():
            if section.memory is Memory.STATE and (length := self._lengths.get(name, 0)):
                if section.record:
                    rows = movers if name == "bodies" and flag is Changes.SAVED else np.arange(length)
                    found.append(
                        np.add.outer(start + rows * section.row_slots, section.record.slots_with(flag)).ravel()
                    )
                start += length * section.row_slots
        return np.concatenate(found)

    def _lay_out(self, pairs: int) -> None:
        """Give every section its place, and start the tables with them."""
        path = [self._path_lengths[body] for body in self.shape_body]
        contact_paths = sum(path[a] + path[b] for a, b in self.fixed_pairs)
        if self.broad_phase:
            contact_paths = pairs * 2 * max(path, default=0)
        responses = 3 * (contact_paths + self._limit_paths)
        self._lengths = self._lengths | dict.fromkeys(["pairs", "contacts", "contact_rows", "saved_pairs"], pairs)
        self._lengths |= dict.fromkeys(["old_pairs", "touches"], pairs * self.broad_phase)
        self._lengths |= {"pair_infos": pairs + 1, "earlier_pairs": pairs, "links": 2 * pairs * self.broad_phase}
        self._lengths |= {"responses": responses, "paths": responses}
        used = dict.fromkeys(Memory, 0) | {Memory.MODEL: HEADER}
        self._starts = {}
        for name, section in World.sections.items():
            if name == "backup":  # a block of one world never needs it
                self._lengths[name] = 0 if self.broad_phase else used[Memory.STATE]
            self._starts[name] = used[section.memory]
            used[section.memory] += self._lengths.get(name, 0) * section.row_slots
        if max(used.values()) >= 2**31:
            raise ValueError("the scene is too large: it needs more than 8 GB for one world")
        self.slots, self.scratch_slots, self.list_slots = used[Memory.STATE], used[Memory.SCRATCH], used[Memory.LISTS]
        self.tables: NDArray[np.int32] = np.zeros(used[Memory.MODEL], np.int32)
        lengths = self._lengths | {"memory": self.slots}
        self.tables[:HEADER].reshape(-1, 2)[:] = [(self._starts[name], lengths.get(name, 0)) for name in World.sections]

    def with_pair_capacity(self, pairs: int) -> Self:
        """The same broad-phase model with a longer list of pairs, which ends the state."""
        grown = copy(self)
        grown._ranks = list(self._ranks)
        grown._lay_out(pairs)
        grown.tables[HEADER:] = self.tables[HEADER:]
        grown.initial = np.pad(self.initial, (0, grown.slots - self.slots))
        return grown

    def slot(self, section: str, row: int, field: str | None = None) -> int:
        described = World.sections[section]
        within = field_slot(described.dtype, field) if field else 0
        return self._starts[section] + row * described.row_slots + within

    def rows(self, memory: NDArray[Any], section: str) -> NDArray[Any]:
        """View a section of one world's state, or of whichever memory the section lies in."""
        described, first = World.sections[section], self._starts[section]
        return np.frombuffer(memory[first : first + self._lengths[section] * described.row_slots], described.dtype)

    def shared_rows(self, section: str) -> NDArray[Any]:
        return self.rows(self.tables, section)

    def pairs_in_use(self, state: State) -> NDArray[Any]:
        return self.rows(state, "pairs")[: int(state[self.slot("settings", 0, "pair_count")])]

    def height_rows(self, body: int, shape_number: int) -> range:
        info = self.shared_rows("shape_infos")[self.first_shape[body] + shape_number]
        return range(info["first_height"], info["first_height"] + info["height_count"])

    def axis_info(self, joint: int, axis: int) -> np.void:
        return cast(np.void, self.shared_rows("axis_infos")[3 * self._node_of[joint] + axis])

    def axis_info_slot(self, joint: int, axis: int, field: str) -> int:
        """In `tables`."""
        return self.slot("axis_infos", 3 * int(self._node_of[joint]) + axis, field)

    def in_loop(self, joint: int) -> bool:
        return bool(self.shared_rows("nodes")["in_loop"][self._node_of[joint]])

    def write_body(self, state: State, index: int, part: BodyPart) -> None:
        """Change a body's mass, inertia, gravity scale and damping."""
        parameters.write_bodies(self.rows(state, "bodies")[index : index + 1], [part])

    def write_weights(self, state: State, index: int, weights: Sequence[float]) -> None:
        """Change a coupling's. Those of locked ones decide whether any of them repeats the others."""
        first = self._starts["weights"] + self.weight_rows[index].start
        state[first : first + len(weights)] = weights
        joint = self.joints[index]
        if joint.axes[0].locked and sum(self.joints[each].axes[0].locked for each in self.weight_rows) > 1:
            terms = tuple(term._replace(weight=weight) for term, weight in zip(joint.terms, weights, strict=True))
            self.joints = [*self.joints[:index], replace(joint, terms=terms), *self.joints[index + 1 :]]
            self._write_linkage()

    def has_room_for(self, index: int, part: JointPart) -> bool:
        """Whether `write_joint` can make this change, as far as the tables' lengths go."""
        if part.frame is FrameKind.SUM or index in self.weight_rows:
            return False
        if part.frame is FrameKind.DISTANCE and 3 * index in self._coupled:  # `with_ropes` has given it a limit
            return False
        if any(axis.limit_softness_impedance not in (None, *self._curves) for axis in part.axes):
            return False
        return all(3 * index + k in self.drivetrain_rows for k, axis in enumerate(part.axes) if axis.drivetrain)

    def write_joint(self, state: State, index: int, part: JointPart) -> None:
        """Change anything of a joint but its bodies and `collide`, if it `has_room_for` that."""
        self._write_joints(state, slice(index, index + 1), [part])
        if link_rank(part) != self._ranks[index]:
            self._ranks[index] = link_rank(part)
            self._write_linkage()

    def _write_joints(self, state: State, which: slice, parts: Sequence[JointPart]) -> None:
        if not parts:
            return
        parameters.write_joints(self.rows(state, "joints")[which], parts)
        axes = [axis for part in parts for axis in part.axes]
        rows, trains, nodes = list(enumerate(axes, 3 * (which.start or 0))), self.drivetrain_rows, self._node_of[which]
        infos = np.array(
            [
                parameters.axis_info_of(axis, trains.get(row, NONE), row in self._coupled, self._curves)
                for row, axis in rows
            ],
            AxisInfo.dtype,
        )
        if real := {trains[row]: axis for row, axis in rows if row in trains}:
            parameters.write_drivetrains(self.rows(state, "drivetrains")[min(real) : max(real) + 1], [*real.values()])
        parameters.write_axes(self.rows(state, "axes").reshape(-1, 3)[which].reshape(-1), axes, infos)
        self.shared_rows("axis_infos").reshape(-1, 3)[nodes] = infos.reshape(-1, 3)
        self.shared_rows("nodes")["frame"][nodes] = list(map(parameters.frame_of, parts))
        self.shared_rows("nodes")["keeps_awake"][nodes] = list(map(parameters.keeps_awake, parts))

    def _write_linkage(self) -> None:
        branches, in_loop = span_joints(self._sides, self._ranks, self._dynamic)
        if self.weight_rows:
            in_loop |= closed_loops(self.joints, in_loop)
        nodes, options = self.shared_rows("nodes"), self.shared_rows("options")
        nodes["in_loop"] = nodes["in_tree"] = 0
        nodes["in_loop"][self._node_of[list(in_loop)]] = 1
        nodes["in_tree"][self._node_of[[joint for joint, _, _ in branches]]] = 1
        self.shared_rows("tree")[: len(branches)] = [(self._node_of[joint], *bodies) for joint, *bodies in branches]
        options["has_loops"], options["tree_length"] = bool(in_loop), len(branches)
