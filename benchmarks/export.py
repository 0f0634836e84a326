"""Export every stored controller, and follow whole episodes of ours with gcc, onnxruntime and two emulators."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from timing import Row

import fx2d_gym
from fx2d_gym.runs.references import reference_modes

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import boards
import exported

EPISODES, TOLERANCE = 8, 1e-4
FUSING = ("-std=gnu99", "-O2")
"""gcc's own dialect fuses products with sums, so it rounds least like the simulator."""
EMULATED_STEPS, COUNTED_STEPS = 20, 100
COUNTED = "Pendulum", "CartPole", "Segway", "Arm", "Hopper", "Spider"


def stored(names: list[str]) -> Iterator[tuple[str, str, str, Any]]:
    for name in names:
        for mode in reference_modes(name):
            scores = fx2d_gym.reference_scores(name, mode)
            if "pid" in scores:
                yield name, mode, "pid", fx2d_gym.reference_baseline(name, control_mode=mode)
            if "agent" in scores:
                yield name, mode, "agent", fx2d_gym.reference_policy(name, mode)


def emulate(folder: Path, name: str, policy: Any, steps: int) -> tuple[Any, Any, list[float], bool]:
    """The replays on an AVR and on a Cortex-M4, their errors, and whether the AVR is an Uno's or must be a Mega's."""
    ours = exported.simulate(name, policy)
    seen = ours.seen[0, : min(steps, ours.lengths[0])]
    try:
        avr = boards.run_avr(folder, seen)
        on_uno = avr.flash <= boards.UNO_FLASH and avr.ram < boards.UNO_RAM
    except AssertionError as error:
        if "will not fit in region" not in str(error):
            raise
        on_uno = False
    replays = avr if on_uno else boards.run_avr(folder, seen, boards.MEGA), boards.run_cortex_m4(folder, seen)
    errors = [ours.error(each.commands) for each in replays]
    assert all(error <= TOLERANCE for error in errors), f"{name} errs by {errors} on an AVR and a Cortex-M4"
    return *replays, errors, on_uno


def measure(folder: Path, name: str, policy: Any) -> tuple[float, ...]:
    began = time.process_time()
    fx2d_gym.export(name, policy, folder / "controller.h", force=True)
    seconds = time.process_time() - began
    in_c, in_onnx = exported.errors(folder, name, policy, EPISODES, FUSING)
    stack = exported.build_for_cortex_m4(folder)
    flash = subprocess.check_output(["arm-none-eabi-size", folder / "caller.o"], text=True).splitlines()[1].split()[0]
    *_, errors, on_uno = emulate(folder, name, policy, EMULATED_STEPS)
    return in_c, in_onnx, *errors, int(flash), stack, seconds, on_uno


def export(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    sides: dict[str, list[tuple[float, ...]]] = {}
    for name, mode, side, policy in stored(tasks or fx2d_gym.task_names()):
        sides.setdefault(side, []).append(found := measure(folder, name, policy))
        assert all(error <= TOLERANCE for error in found[:2]), f"{name}'s {side} in {mode} mode errs by {found[:2]}"
    for side, each in sorted(sides.items()):
        in_c, in_onnx, on_avr, on_cortex_m4, flash, stack, seconds, _ = map(max, zip(*each, strict=True))
        yield {
            "Controllers": f"{len(each)} `{side}`",
            "Error in C": f"{in_c:.0e}",
            "In ONNX": f"{in_onnx:.0e}",
            "On an AVR": f"{on_avr:.0e}",
            "On a Cortex-M4": f"{on_cortex_m4:.0e}",
            "Fit an Uno": f"{sum(found[-1] for found in each)}",
            "Flash": f"{flash:,} B",
            "Stack": f"{stack:,} B",
            "Time to export": f"{seconds:.2f} s",
        }


def cycles(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    for name in tasks or COUNTED:
        for side, policy in ("pid", fx2d_gym.reference_baseline(name)), ("agent", fx2d_gym.reference_policy(name)):
            fx2d_gym.export(name, policy, folder / "controller.h")
            avr, cortex_m4, _, on_uno = emulate(folder, name, policy, COUNTED_STEPS)
            weights = f", {sum(weight.size for weight, _ in policy.layers):,} weights" if side == "agent" else ""
            yield {
                "Controller": f"{name} `{side}`{weights}",
                "Its step": f"{1e3 * policy.interface.dt:g} ms",
                "AVR cycles": f"{avr.counts.max():,}",
                "At 16 MHz": f"{1e3 * avr.counts.max() / boards.UNO_HERTZ:.1f} ms",
                "AVR flash": f"{avr.flash:,} B" + ("" if on_uno else " (Mega)"),
                "AVR RAM": f"{avr.ram:,} B",
                "Cortex-M4 instructions": f"{cortex_m4.counts.max():,}",
            }
