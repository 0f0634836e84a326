"""Export every stored controller, and follow whole episodes of ours with gcc and with onnxruntime.

python benchmarks/export.py [TASK...]
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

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


def main() -> None:
    rows: dict[str, list[tuple[float, ...]]] = {}
    with TemporaryDirectory() as folder:
        for name, mode, side, policy in stored(sys.argv[1:] or list(fx2d_gym.task_names())):
            rows.setdefault(side, []).append(row := measure(Path(folder), name, policy))
            print(f"{name} {mode} {side}: C {row[0]:.1e}, ONNX {row[1]:.1e}", flush=True)
    print("\n| Controllers | Error in C | Error in ONNX | Flash | Stack | Time to export |\n" + "| --- " * 6 + "|")
    for side, found in rows.items():
        in_c, in_onnx, flash, stack, seconds = map(max, zip(*found, strict=True))
        print(f"| {len(found)} `{side}` | {in_c:.0e} | {in_onnx:.0e} | {flash:,} B | {stack:,} B | {seconds:.2f} s |")
    if not all(error <= TOLERANCE for found in rows.values() for row in found for error in row[:2]):
        sys.exit(f"An error is over {TOLERANCE:g} of its command's range")


if __name__ == "__main__":
    main()
