"""Where an imported scene parts from MuJoCo's model of the same file.

Both run a few trials, without contact and with it. A joint parts if its error exceeds

    floor + share × how far it moved + how far MuJoCo's own answer is in doubt

The doubt is measured only when the first two terms are exceeded: by a shorter time step, and by nudging the start.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fx2d_sim.kernels.constants import SWEEPS
from fx2d_sim.loading.trials import INTERVAL, SAMPLES, STEP, Runner, Trial
from fx2d_sim.model.model import Model
from fx2d_sim.model.parameters import write_motions
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.single_world import DivergenceError, SingleWorld, default_substeps
from fx2d_sim.runtime.worlds import Worlds, open_device
from fx2d_sim.spec.importing.masses import carried, turning_inertia
from fx2d_sim.spec.importing.mechanism import Array, Body
from fx2d_sim.spec.importing.mjcf.compiling import quietly
from fx2d_sim.spec.importing.models import Imported
from fx2d_sim.spec.lowering import lower
from fx2d_sim.trace.tape import Tape

TOLERANCES = {False: (0.01, 0.05), True: (0.05, 0.25)}
"""The floor, in rad or in sizes of the mechanism, and the share: without contact, and with it."""
FINER, NUDGE = 5, 0.01
"""How much shorter the second time step is, and the size of a nudge in rad/s or its like."""
GIVES = 1.0, 0.5, 2.0
"""For each nudged run, a factor on contacts' compliance. MuJoCo's depends on how many points it finds along an edge."""
ROUNDS = 3
"""One knock can tip a body either way, so in contact the same mechanism must part in this many separate falls."""
NUDGE_WEIGHT = 3.0
"""A few nudged runs show only a part of how far such runs can spread."""

Partings = dict[Body, str]
"""The worst joint of each mechanism that parts, in words, by the mechanism's first body. The worst is first."""

_known: dict[int, str | None] = {}
"""A process makes the same task many times."""


def difference(imported: Imported, worlds: int | None) -> str | None:
    """The joint that parts the most, and by how much, in words."""
    if not (imported.mechanism.reference and imported.mechanism.joints):
        return None
    key = hash((imported.as_modelled.model_dump_json(), imported.mechanism.reference.source))
    if key not in _known:
        _known[key] = _Comparison(imported, worlds).worst()
    return _known[key]


class _Comparison:
    def __init__(self, imported: Imported, worlds: int | None) -> None:
        self.imported, self.mechanism, self.plane, self.worlds = imported, imported.mechanism, imported.plane, worlds
        assert self.mechanism.reference
        self.reference, self.lowered = self.mechanism.reference, lower(imported.as_modelled)
        self.owners = {joint.name: (joint, body) for body in self.mechanism.bodies for joint in body.joints}
        self.joints = [self.owners[name][0] for name in self.reference.joints]
        self.runner = Runner(self.reference, np.array([joint.position for joint in self.joints]))
        self.ran = False
        loads = [load for body, load in carried(self.mechanism).items() if body.joints]
        # The length of a rod with the same radius of gyration.
        size = max(np.sqrt(12 * turning_inertia(load, load.center, self.plane) / load.mass) for load in loads)
        self.units = np.array([1.0 if joint.turns else float(np.clip(size, 0.02, 1.0)) for joint in self.joints])

    def worst(self) -> str | None:
        if not (found := self._round(contact=False)):
            found = self._round(contact=True)
            for _ in range(ROUNDS - 1):
                again = self._round(contact=True) if found else {}
                found = {root: words for root, words in found.items() if root in again}
        if not self.ran:
            self.imported.note("MuJoCo's own simulation of it blows up, so the scene could not be checked")
        return next(iter(found.values()), None)

    def _round(self, *, contact: bool) -> Partings:
        with quietly():
            runs = [(trial, self.runner.motion(trial)) for trial in self.runner.trials(contact=contact)]
        if not (sound := [(trial, theirs) for trial, theirs in runs if theirs is not None]):
            return {}
        self.ran, motions = True, self._run([trial for trial, _ in sound], contact=contact)
        found: Partings = {}
        for (trial, theirs), ours in zip(sound, motions, strict=True):
            found |= {root: words for root, words in self._judge(trial, ours, theirs).items() if root not in found}
        return found

    def _judge(self, trial: Trial, ours: Array, theirs: Array) -> Partings:
        floor, share = TOLERANCES[trial.contact]
        moved = abs(theirs - trial.positions).max(axis=0)
        allowed = floor * self.units + share * moved

        def apart(first: Array | None, second: Array) -> Any:
            return np.inf if first is None else np.nan_to_num(abs(first - second).max(axis=0), nan=np.inf)

        if (apart(ours, theirs) <= allowed).all():
            return {}
        with quietly():
            if (finer := self.runner.motion(trial, STEP / FINER)) is None:
                return {}
            error, allowed = apart(ours, finer), allowed + apart(theirs, finer)
            spread, random = np.zeros_like(allowed), np.random.default_rng(0)
            for give in GIVES if (error > allowed).any() else ():
                shift, push = NUDGE * self.units * random.standard_normal((2, len(allowed)))
                nudged = trial._replace(positions=trial.positions + INTERVAL * shift, speeds=trial.speeds + push)
                spread = np.maximum(
                    spread, apart(self.runner.motion(nudged, give=give if trial.contact else 1.0), theirs)
                )
        allowed += NUDGE_WEIGHT * spread
        found: Partings = {}
        for index in sorted(np.flatnonzero(error > allowed), key=lambda index: -error[index] / allowed[index]):
            joint, body = self.owners[self.reference.joints[index]]
            root, unit = body, "rad" if joint.turns else "m"
            while root.parent and root.parent.moves:
                root = root.parent
            found.setdefault(
                root,
                f"the scene parts from MuJoCo {'in' if trial.contact else 'out of'} contact: within "
                f"{SAMPLES * INTERVAL:g} s, joint '{joint.name}' of body '{body.name}' is off by {error[index]:.2g} "
                f"{unit}, in a motion of {moved[index]:.2g} {unit}",
            )
        return found

    def _run(self, trials: list[Trial], *, contact: bool) -> Array:
        """The positions, by trial, sample and joint."""
        blueprint, axes = self.lowered.blueprint, self.lowered.axes
        parts = tuple(replace(part, damping=0.0) for part in blueprint.bodies)  # MuJoCo has no such decay
        whole = Model(replace(blueprint, bodies=parts), broad_phase=self.worlds is None or None)
        bare = tuple(replace(part, shapes=tuple(replace(each, mask=0) for each in part.shapes)) for part in parts)
        model = whole if contact else Model(replace(blueprint, bodies=bare), broad_phase=whole.broad_phase or None)

        def slot(name: str, field: str) -> int:
            return model.slot("axes", 3 * axes[name].joint + axes[name].axis, field)

        states = np.tile(model.initial, (len(trials), 1))
        for state, trial in zip(states, trials, strict=True):
            ahead, here, behind = (self._poses(trial.positions + time * trial.speeds) for time in (1e-6, 0, -1e-6))
            motions = zip(parts, here.tolist(), ((ahead - behind) / 2e-6).tolist(), strict=True)
            placed = [replace(part, pose=pose, velocity=velocity) for part, pose, velocity in motions]
            write_motions(model.rows(state, "bodies")[: len(placed)], placed)
            for actuator, motor, scale, offset in self.reference.commands:
                target = scale * trial.controls[self.reference.model.actuator_ctrladr[actuator]] + offset
                state[slot(motor, "target")] = np.clip(target, *axes[motor].drive.target_range or (-np.inf, np.inf))
        slots, substeps = [slot(name, "position") for name in self.reference.joints], default_substeps(INTERVAL)
        if self.worlds is None:
            return np.array([_run_alone(SingleWorld(model, state), slots, substeps) for state in states])
        worlds = Worlds(model, len(states), model.initial, open_device("cpu", whole, self.worlds, threads=1))
        worlds.write(slice(None), states)
        tape = Tape(model.slots)
        tape.measure()
        tape.step(INTERVAL, substeps, SWEEPS)
        tape.output("positions", tape.load(slots), per_tick=True)
        return np.array(Launch(worlds, tape, ticks=SAMPLES).run()["positions"], float)

    def _poses(self, positions: Array) -> Array:
        """Of the entities' centres of mass. A body has turned by an angle and then shifted, in the complex plane."""
        plane, travel = self.plane, dict(zip(self.joints, positions - self.runner.start, strict=True))
        moves: dict[Body | None, tuple[float, complex]] = {None: (0.0, 0j)}
        for body in self.mechanism.bodies:
            angle, shift = moves[body.parent]
            for joint in body.joints:
                turn = np.exp(1j * angle)
                if joint.turns:
                    angle += travel[joint] * np.sign(joint.axis @ plane.normal)
                    shift += (turn - np.exp(1j * angle)) * complex(*plane.flat(joint.anchor))
                else:
                    shift += turn * complex(*plane.flat(joint.axis)) * travel[joint]
            moves[body] = angle, shift
        angles, shifts = map(np.array, zip(*(moves[body] for body in self.mechanism.bodies[1:]), strict=True))
        x, y, start = np.transpose([part.pose for part in self.lowered.blueprint.bodies])
        centres = np.exp(1j * angles) * (x + 1j * y) + shifts
        return np.c_[centres.real, centres.imag, start + angles]


def _run_alone(world: SingleWorld, slots: list[int], substeps: int) -> Array:
    """NaN from where the solver fails."""
    world.measure()
    rows = np.full((SAMPLES, len(slots)), np.nan)
    with suppress(DivergenceError):
        for row in rows:
            world.step(INTERVAL, substeps)
            row[:] = world.state[slots]
    return rows
