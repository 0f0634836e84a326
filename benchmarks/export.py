"""Export every stored controller, and follow whole episodes of ours with gcc and with onnxruntime."""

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
import exported

EPISODES, TOLERANCE = 8, 1e-4
FUSING = ("-std=gnu99", "-O2")
"""gcc's own dialect fuses products with sums, so it rounds least like the simulator."""


def stored(names: list[str]) -> Iterator[tuple[str, str, str, Any]]:
    for name in names:
        for mode in reference_modes(name):
            scores = fx2d_gym.reference_scores(name, mode)
            if "pid" in scores:
                yield name, mode, "pid", fx2d_gym.reference_baseline(name, control_mode=mode)
            if "agent" in scores:
                yield name, mode, "agent", fx2d_gym.reference_policy(name, mode)


def measure(folder: Path, name: str, policy: Any) -> tuple[float, ...]:
    began = time.process_time()
    fx2d_gym.export(name, policy, folder / "controller.h")
    seconds = time.process_time() - began
    in_c, in_onnx = exported.errors(folder, name, policy, EPISODES, FUSING)
    stack = exported.build_for_cortex_m4(folder)
    flash = subprocess.check_output(["arm-none-eabi-size", folder / "caller.o"], text=True).splitlines()[1].split()[0]
    return in_c, in_onnx, int(flash), stack, seconds


def export(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    sides: dict[str, list[tuple[float, ...]]] = {}
    for name, mode, side, policy in stored(tasks or fx2d_gym.task_names()):
        sides.setdefault(side, []).append(found := measure(folder, name, policy))
        assert all(error <= TOLERANCE for error in found[:2]), f"{name}'s {side} in {mode} mode errs by {found[:2]}"
    for side, each in sorted(sides.items()):
        in_c, in_onnx, flash, stack, seconds = map(max, zip(*each, strict=True))
        yield {
            "Controllers": f"{len(each)} `{side}`",
            "Error in C": f"{in_c:.0e}",
            "Error in ONNX": f"{in_onnx:.0e}",
            "Flash": f"{flash:,} B",
            "Stack": f"{stack:,} B",
            "Time to export": f"{seconds:.2f} s",
        }
