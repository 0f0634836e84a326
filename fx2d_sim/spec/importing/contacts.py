"""Which shapes collide and how, as a scene's filters and surface keys.

MuJoCo has a law for each pair of shapes, and a scene has one for each shape. A moving shape takes that of its contact
with fixed shapes, or failing those with other moving ones.
"""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from fx2d_sim.spec.importing.mechanism import Block, Body, Mechanism, Shape, Surface
from fx2d_sim.spec.importing.outlines import Outlines, depth_range, faces_viewer
from fx2d_sim.spec.importing.plane import parallel
from fx2d_sim.spec.importing.softness import Softness
from fx2d_sim.spec.parts import ALL_CATEGORIES
from fx2d_sim.spec.values import SceneError

TOUCHING = 1e-6
"""m: shapes that overlap by less than this along the normal pass each other."""
SUNK = 1e-4
"""m: outlines that overlap by less than twice this only touch."""
ROLLING = 1e-3
"""m: rolling friction up to this is left out with a note."""


class Contacts:
    """Made before bodies are merged, since the filters name the file's bodies."""

    def __init__(self, mechanism: Mechanism, outlines: Outlines) -> None:
        self.mechanism, plane = mechanism, outlines.plane
        self.normal = plane.normal
        owners = {shape: body for body in mechanism.bodies for shape in body.shapes if shape.surface}
        self.shapes, self.owners = list(owners), owners
        self.surfaces = [shape.surface for shape in owners if shape.surface]
        self.moves = np.array([body.moves for body in owners.values()], bool)
        kind, affinity, margin = map(self._column, ("kind", "affinity", "margin"))
        near, far = np.reshape([depth_range(shape, plane) for shape in owners], (-1, 2)).T
        past = np.subtract.outer(far + margin, near - margin)
        shared_depth = np.minimum(past, past.T)
        level = shared_depth > TOUCHING
        accepts = np.bitwise_and.outer(kind.astype(int), affinity.astype(int)) != 0
        self.allowed = (accepts | accepts.T) & level
        """By the shapes' own filters, whatever their bodies."""
        self.collide = self.allowed & self._bodies_may_collide()
        for first, second in mechanism.pairs:
            i, j = self.shapes.index(first), self.shapes.index(second)
            self.collide[i, j] = self.collide[j, i] = level[i, j] and (self.moves[i] or self.moves[j])
        facing = np.array([faces_viewer(shape, plane) for shape in self.shapes], bool)
        for i, j in np.argwhere(self.collide & facing[:, None]):
            raise self._pressing(j, i)
        self._part_overlapping(outlines, shared_depth)
        self.keys = dict(zip(self.shapes, self._surface_keys(), strict=True))

    def _column(self, key: str) -> NDArray[Any]:
        return np.array([getattr(surface, key) for surface in self.surfaces], float)

    def _bodies_may_collide(self) -> NDArray[np.bool_]:
        numbers = {body: number for number, body in enumerate(self.mechanism.bodies)}
        carriers = np.array([numbers[body.carrier] for body in numbers])
        may = carriers[:, None] != carriers
        for pair in self.mechanism.apart:
            ends = [numbers[body] for body in pair]
            may[ends[0], ends[-1]] = may[ends[-1], ends[0]] = False
        own = np.array([numbers[body] for body in self.owners.values()], int)
        return may[np.ix_(own, own)]

    def _pressing(self, i: int, j: int) -> SceneError:
        return SceneError(
            f"geom '{self.shapes[i].name}' can press on '{self.shapes[j].name}' from outside the plane, and the "
            "friction of that has no counterpart; lift it clear, or switch the contact off"
        )

    def _part_overlapping(self, outlines: Outlines, shared_depth: NDArray[np.float64]) -> None:
        """Shapes that only look as if they overlap, such as a wheel and its fork, must not be pushed apart."""
        solid = np.flatnonzero(
            self.collide.any(axis=1) & ~np.isin([each.kind for each in self.shapes], ("plane", "heights"))
        )
        areas = shapely.buffer(np.array([outlines.area(self.shapes[i]) for i in solid], object), -SUNK)
        parted = []
        for pair in shapely.STRtree(areas).query(areas, "intersects").T:
            i, j = solid[pair]
            if i >= j or not self.collide[i, j]:
                continue
            if self.mechanism.pass_by(self.shapes[i], self.shapes[j]):
                parted.append((i, j))
            elif shapely.intersects(*shapely.buffer(areas[pair], -shared_depth[i, j])):  # as a puck in a table's top
                raise self._pressing(j, i)
        for i, j in parted:
            self.collide[i, j] = self.collide[j, i] = False
        if parted:
            first, second = (self.shapes[number].name for number in parted[0])
            problem = f"'{first}' and '{second}' overlap in the plane at the start, so they never collide"
            self.mechanism.notes.append(problem + _more(len(parted)))

    def _pair(self, i: int, j: int) -> Surface:
        pairs, first, second = self.mechanism.pairs, self.shapes[i], self.shapes[j]
        return pairs.get((first, second)) or pairs.get((second, first)) or _mixed(self.surfaces[i], self.surfaces[j])

    def _frictions(self) -> NDArray[np.float64]:
        kinds = {surface: number for number, surface in enumerate(dict.fromkeys(self.surfaces))}
        if len(kinds) > 300:
            raise SceneError("has more than the limit of 300 different surfaces")
        table = np.array([[_friction(_mixed(a, b)) for a in kinds] for b in kinds]).reshape(len(kinds), len(kinds))
        own = np.array([kinds[surface] for surface in self.surfaces], int)
        frictions = table[np.ix_(own, own)]
        for (first, second), surface in self.mechanism.pairs.items():
            i, j = self.shapes.index(first), self.shapes.index(second)
            frictions[i, j] = frictions[j, i] = _friction(surface)
        return frictions

    def _restitutions(self) -> list[float]:
        """Bullet multiplies a pair's, and a scene takes the larger. So a moving shape has its bounciest pair's."""
        stated = self._column("restitution")
        known = np.nan_to_num(stated, nan=1.0)
        wanted = np.outer(known, known) * ~np.logical_and.outer(np.isnan(stated), np.isnan(stated)) * self.collide
        grounded = (self.collide & ~self.moves).any(axis=1)
        given = np.where(grounded, (wanted * ~self.moves).max(axis=1, initial=0), wanted.max(axis=1, initial=0))
        given = np.where(self.collide.any(axis=1), given * self.moves, np.nan_to_num(stated))
        if len(wrong := np.argwhere(np.triu(self.collide & (np.maximum.outer(given, given) != wanted)))):
            i, j = wrong[0]
            self.mechanism.notes.append(
                f"the restitution between '{self.shapes[i].name}' and '{self.shapes[j].name}' is "
                f"{max(given[i], given[j]):g}, and {wanted[i, j]:g} in the model{_more(len(wrong))}"
            )
        return list(given)

    def _surface_keys(self) -> list[Block]:
        if not self.mechanism.mixes_surfaces:
            pairs = zip(self.surfaces, self._restitutions(), strict=True)
            return [{"static_friction": surface.friction, "elasticity": bounce} for surface, bounce in pairs]
        frictions, blocks = self._frictions(), []
        weights = np.array([body.inverse_weight for body in self.owners.values()])
        within_reach = np.ones_like(self.collide)
        for j, ground in enumerate(self.shapes):
            if ground.kind == "plane":
                within_reach[:, j] = [_can_reach(shape, body, ground) for shape, body in self.owners.items()]
        within_reach &= within_reach.T
        for i, shape in enumerate(self.shapes):
            choices = self.collide[i] & ~self.moves & within_reach[i], self.collide[i] & self.moves, self.collide[i]
            partners = np.flatnonzero(next((each for each in choices if each.any()), np.arange(len(weights)) == i))
            j = int(partners[np.lexsort((weights[partners], frictions[i, partners]))[-1]])
            pair, keys = self._pair(i, j), {"static_friction": frictions[i, j], "elasticity": 0}
            if pair.dimensions == 6 and pair.rolling_friction and i != j and self.moves[i]:
                problem = f"geom '{shape.name}' has rolling friction, which a scene lacks"
                if pair.rolling_friction > ROLLING:
                    raise SceneError(f"{problem}; set its condim to 4 or less")
                self.mechanism.notes.append(problem)
            if pair.softness and self.moves[i]:
                keys |= self._soft_keys(pair, pair.softness, weights[list({i, j})].sum() / self._points(i, j))
            blocks.append(keys)
        given = np.array([keys["static_friction"] for keys in blocks])
        wrong = np.argwhere(np.triu(self.collide & within_reach & (np.minimum.outer(given, given) != frictions)))
        if len(wrong):
            i, j = wrong[0]
            self.mechanism.notes.append(
                f"the friction between '{self.shapes[i].name}' and '{self.shapes[j].name}' is "
                f"{min(given[i], given[j]):g}, and {frictions[i, j]:g} in the model{_more(len(wrong))}"
            )
        return blocks

    def _points(self, i: int, j: int) -> int:
        """MuJoCo's contact points for each of a scene's. An edge that runs into the picture touches at both ends."""
        shape, ground = self.shapes[i], self.shapes[j]
        axes = {"box": shape.frame.axes.T, "cylinder": shape.frame.axes.T[2:], "capsule": shape.frame.axes.T[2:]}
        level = any(parallel(axis, self.normal) for axis in axes.get(shape.kind, ()))
        return 2 if level and ground.kind in ("plane", "box") else 1

    def _soft_keys(self, pair: Surface, soft: Softness, inverse_weight: float) -> Block:
        """From MuJoCo's regulariser, which a pyramidal cone has on each of its 2 (dimensions - 1) edges."""
        friction, ratio, creep = _friction(pair), self.mechanism.impedance_ratio, 0.0
        if friction and self.mechanism.pyramidal:
            inverse_weight *= friction**2 * (1 + friction**2) / ratio / (pair.dimensions - 1)
            creep = (pair.dimensions - 1) / friction**2
        elif friction:
            creep = 1 / ratio
        return soft.keys(inverse_weight) | ({"creep": creep} if creep else {})

    def filters(self, owners: dict[Shape, Body]) -> tuple[set[frozenset[str]], set[frozenset[str]]]:
        """Add bit fields to `keys`, now that the shapes have their final bodies.

        Returns the pairs of bodies that collide, and those that the bit fields alone would wrongly let collide.
        """
        bodies = list(dict.fromkeys(owners[shape] for shape in self.shapes if shape in owners))
        members = np.array([[owners.get(shape) is body for shape in self.shapes] for body in bodies], np.float32)
        members = members.reshape(len(bodies), len(self.shapes))
        touch = members @ self.collide @ members.T > 0
        allowed = np.where(members.T @ touch @ members > 0, self.collide, self.allowed)
        if not self.collide[np.ix_(self.moves, self.moves)].any() and self.moves.sum() > 1:
            allowed[np.ix_(self.moves, self.moves)] = False
        allowed[np.ix_(~self.moves, ~self.moves)] = True
        unused = [shape not in owners for shape in self.shapes]
        allowed[unused] = allowed[:, unused] = True
        self._add_bits(allowed)
        stray = (members @ allowed @ members.T > 0) & ~touch

        def pairs(matrix: NDArray[np.bool_]) -> set[frozenset[str]]:
            found = ((bodies[i], bodies[j]) for i, j in np.argwhere(np.triu(matrix, 1)))
            return {frozenset((a.name, b.name)) for a, b in found if a.moves or b.moves}

        return pairs(touch), pairs(stray)

    def _add_bits(self, allowed: NDArray[np.bool_]) -> None:
        """Shapes with the same partners share a category. Category 1 meets all, as a shape added later does."""
        kinds: dict[bytes, list[int]] = {}
        for number, row in enumerate(allowed):
            if not row.all():
                kinds.setdefault(row.tobytes(), []).append(number)
        bits: dict[int, list[int]] = {}
        groups = 0
        for members in kinds.values():
            if np.flatnonzero(~allowed[members[0]]).tolist() == members:
                groups += 1
                for number in members:
                    self.keys[self.shapes[number]]["group"] = groups
            else:
                bits[2 << len(bits)] = members
        for bit, members in bits.items():
            if bit > ALL_CATEGORIES:
                name = self.shapes[members[0]].name
                raise SceneError(f"geom '{name}' needs more than the 30 collision categories that a scene has")
            mask = 1 + sum(other for other, theirs in bits.items() if allowed[members[0], theirs[0]])
            for number in members:
                self.keys[self.shapes[number]] |= {"category": bit, "mask": mask}


def _more(pairs: int) -> str:
    return f" (one of {pairs} such pairs)" if pairs > 1 else ""


def _can_reach(shape: Shape, body: Body | None, ground: Shape) -> bool:
    """False if the shape hangs on hinges alone, and stays clear of the plane when they are stretched out."""
    points, reach = shape.core() if shape.kind in ("sphere", "capsule", "mesh") else (None, np.linalg.norm(shape.size))
    points = shape.frame.origin[None] if points is None else points
    while body:
        for joint in reversed(body.joints):
            if not joint.turns:
                return True
            points, reach = joint.anchor[None], reach + np.linalg.norm(points - joint.anchor, axis=1).max()
        body = body.parent
    return bool(((points - ground.frame.origin) @ ground.frame.axes[:, 2]).min() < reach)


def _friction(pair: Surface) -> float:
    return pair.friction * (pair.dimensions > 1)


def _mixed(first: Surface, second: Surface) -> Surface:
    """The higher priority decides. Otherwise the larger friction does, and the softness is mixed."""
    if first.priority != second.priority:
        return max(first, second, key=lambda surface: surface.priority)
    soft = first.softness and second.softness and first.softness.mixed(second.softness)
    rolling, dimensions = max(first.rolling_friction, second.rolling_friction), max(first.dimensions, second.dimensions)
    return Surface(max(first.friction, second.friction), rolling, dimensions, soft)
