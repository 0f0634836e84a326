"""Every window under every variant of the scene, as one batch of worlds."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fx2d_gym.derivatives.jacobians import UNPINNED, Array, Copies, pinnable
from fx2d_gym.derivatives.placing import Assembly, Placer
from fx2d_gym.fitting.variants import Variant
from fx2d_gym.fitting.windows import Study, Windows
from fx2d_gym.task.coordinates import Coordinates, of_body
from fx2d_sim.kernels.constants import SWEEPS
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import default_substeps
from fx2d_sim.spec.parts import ControlMode
from fx2d_sim.spec.values import LARGEST
from fx2d_sim.trace.tape import Tape


class Simulator:
    """Starts are the placer's. Their memories are the PIDs' integrals, since a lead-in finds the drives' own state."""

    def __init__(self, study: Study, model: Model, threads: int | None) -> None:
        """Every variant must have this model's tables."""
        self.mechanism, self.model = study.mechanism, model
        coordinates, shown = Coordinates(self.mechanism.lowered, model), self.mechanism.coordinates
        self.integrals = [name for name in coordinates.memory if name.endswith(".integral")]
        self._copies = Copies(model, model.slots + len(shown), threads)
        self._placer = Placer(coordinates, shown, self.integrals, self._copies)
        self._sizes = np.append(study.sizes, [self._integral_size(study, name) for name in self.integrals])
        self.units = self._sizes[self._placer.of_start]
        """A change of each of a start's numbers that matters."""
        drives = model.rows(model.initial, "drivetrains")
        self.has_play, self.may_stick = bool(drives["backlash"].any()), bool(drives["dry_friction"].any())
        self._stepping = lru_cache(self._trace_tick)

    def assemble(self, variant: Variant, windows: Windows) -> Assembly:
        """Starts that agree with the logs. Their response is to the logged state alone."""
        wanted = np.pad(windows.state, ((0, 0), (0, len(self.integrals))), constant_values=np.nan)
        touched = self._touched(variant, windows.tick) if self.model.shape_body else None
        assembly = self._placer.assemble(variant.state, wanted, self._sizes, self.mechanism.length, touched)
        seen = np.diag(np.arange(len(self.units)) < 2 * len(self._placer.tree)) @ assembly.directions
        unseen = assembly.unseen @ seen.swapaxes(1, 2) @ seen
        return assembly._replace(response=assembly.response[..., : windows.state.shape[1]], unseen=unseen)

    def run(
        self, variants: Sequence[Variant], starts: Array, windows: Windows, lead: int, halvings: Any = None
    ) -> tuple[Array, Any, Any]:
        """From starts [window, variant, number], and the `halvings` [window, tick] to pin the lead-in and the rest at.

        Return the positions and speeds as placed, the measured signals [window, variant, tick, signal] that follow, and
        the halvings that the first variant took.
        """
        states, count, taken = np.array([variant.state for variant in variants]), len(self._placer.tree), []
        halvings = np.full((len(windows), lead + windows.ticks), UNPINNED) if halvings is None else halvings
        calibrations = [variant.calibration for variant in variants]
        near = windows.true_state(calibrations)
        if lead:
            earlier, seconds = np.array(starts), lead * windows.tick
            change = (
                windows.motion_before(seconds)[:, None] * windows.calibrations(calibrations, windows.study.of_state)[0]
            )
            change = change[..., self._placer.of_start[: 2 * count]]
            guessed = np.dstack([-seconds * starts[..., count : 2 * count], 0 * starts[..., :count]])
            earlier[..., : 2 * count] += np.where(np.isnan(change), guessed, change)
            placed = self._placer.place(states, earlier, near)
            taken.append(self._follow(variants, placed, windows, seconds, halvings[:, :lead])["halvings"])
        placed = self._placer.place(None if lead else states, starts, near)
        outputs = self._follow(variants, placed, windows, 0.0, halvings[:, lead:])
        took = np.dstack([each[:, :1] for each in (*taken, outputs["halvings"])])[:, 0]
        return placed[..., : windows.state.shape[1]], outputs["signals"], took

    def lead_in(self, variant: Variant, windows: Windows) -> int:
        """The ticks to simulate before a window, in which a motor's lag and its play take up their state."""
        drives = self.model.rows(variant.state, "drivetrains")
        if not (drives["motor_lag"].any() or self.has_play):
            return 0
        seconds = max(windows.study.length / 5, 5 * float(drives["motor_lag"].max()))
        return min(math.ceil(seconds / windows.tick), windows.ticks)

    def poses(self, variant: Variant, like: Variant) -> Array:
        """Of each body's frame, [body, x or y or angle], with the joints and the free bodies as in another variant."""
        frames = [of_body(name, row, axis) for name, row in self.mechanism.lowered.bodies.items() for axis in range(3)]
        placer = Placer(self._placer.coordinates, frames, (), self._copies)
        values = placer.measure(like.state)[None]
        placed = placer.place(variant.state, values[:, None, placer.of_start], values)[0, 0]
        return placed[[placer.shown.index(each) for each in frames]].reshape(-1, 3)

    def _touched(self, variant: Variant, tick: float) -> Any:
        """The state a tick after the scene's own, in which a wheel has met the ground."""
        self._copies.write((1, 1), variant.state)
        self._copies.run((1, 1), self._stepping(tick, default_substeps(tick)), commands=0.0, halvings=UNPINNED)
        return self._copies.read((1, 1))[0, 0]

    def _follow(self, variants: Sequence[Variant], placed: Array, windows: Windows, early: float, halvings: Any) -> Any:
        shape, ticks = (len(windows), len(variants)), halvings.shape[1]
        delays, which = np.unique([variant.delay for variant in variants], return_inverse=True)
        commands: Any = np.stack([windows.commands(delay + early)[:, :ticks] for delay in delays], 1)
        commands = commands[:, which] if len(delays) > 1 else commands
        scales, offsets = windows.calibrations([variant.calibration for variant in variants], windows.study.of_commands)
        if offsets.any() or (scales != 1).any():
            commands = scales[:, None] * (commands - offsets[:, :, None])
        self._copies.write(shape, placed[..., : len(self._placer.shown)], self.model.slots)
        tape = self._stepping(windows.tick, default_substeps(windows.tick / windows.coarseness))
        return self._copies.run(shape, tape, ticks, commands=commands, halvings=halvings[:, None])

    def _trace_tick(self, tick: float, substeps: int) -> Tape:
        """The slots after the model's hold where each position is expected, so that angles run on past a turn."""
        mechanism, model, placer, tape = self.mechanism, self.model, self._placer, Tape(self.model.slots)
        expected = np.arange(model.slots, self._copies.slots)
        positions, speeds = motion = placer.coordinates.read(tape, placer.shown, tape.load(expected))
        tape.store(expected, positions + speeds * tick)
        signals = {name: tape.load(model.slot("axes", row, "effort")) for name, row in mechanism.efforts.items()}
        signals |= zip(placer.names, motion.ravel(), strict=False)
        tape.output("signals", [signals[name] for name in mechanism.measured], per_tick=True)
        commands = tape.input("commands", (len(mechanism.commands),), per_tick=True) if mechanism.commands else []
        for motor, command in zip(mechanism.motors, commands, strict=False):
            tape.store(model.slot("axes", motor.row, "target"), command)
        caps = {}
        for index, row in enumerate(mechanism.switches.values(), len(mechanism.motors)):
            # A motor that is off coasts, and its PID starts afresh.
            cap, integral = (model.slot("axes", row, field) for field in ("max_effort", "integral"))
            caps[cap] = tape.load(cap)
            tape.store([cap, integral], np.where(abs(commands[index]) >= 0.5, tape.load([cap, integral]), 0.0))
        with pinnable(tape, model):
            tape.step(tick, substeps, SWEEPS)
        for cap, value in caps.items():
            tape.store(cap, value)
        return tape

    def _integral_size(self, study: Study, name: str) -> float:
        """The effort that the PID gives for the usual error."""
        name, positions = name.removesuffix(".integral"), [each.position for each in self.mechanism.coordinates]
        joint, axis, _ = self.mechanism.lowered.axes[name]
        part = self.model.blueprint.joints[joint].axes[axis]
        errors = study.sizes.reshape(2, -1)[int(part.mode is ControlMode.VELOCITY)]
        error = dict(zip(positions, errors, strict=True)).get(f"{name}.position", errors.max())
        return float(min(error * (part.pid[0] + part.pid[1] * study.length), part.max_effort, LARGEST))
