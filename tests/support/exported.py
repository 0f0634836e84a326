"""Run exported controllers with gcc and onnxruntime, beside the commands that the simulator applied."""

import shutil
import subprocess
from typing import NamedTuple

import numpy as np
import onnxruntime
import pytest
from boards import CORTEX_M4

import fx2d_gym

needs_gcc = pytest.mark.skipif(not (shutil.which("gcc") and shutil.which("g++")), reason="needs gcc and g++")
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Wconversion", "-Wshadow", "-Werror"]
CALLER = """#include "controller.h"
void start(fx2d_memory *memory) { fx2d_reset(memory); }
void tick(fx2d_memory *memory, const float *observation, float *command) { fx2d_step(memory, observation, command); }
"""
REPLAY = """#include <stdio.h>
#include <stdlib.h>
#include "controller.h"

int main(int count, char **arguments) {
    static fx2d_memory memory;
    float observation[FX2D_OBSERVATIONS], command[FX2D_COMMANDS];
    for (int step = 0; fread(observation, sizeof observation, 1, stdin); step++) {
        if (step % atoi(arguments[count - 1]) == 0) fx2d_reset(&memory);
        fx2d_step(&memory, observation, command);
        fwrite(command, sizeof command, 1, stdout);
    }
    return 0;
}
"""


def run_c(folder, observations, flags=("-std=c99", "-O1")):
    """The commands of folder/controller.h for observations shaped [episodes, steps, elements]."""
    (folder / "replay.c").write_text(REPLAY)
    subprocess.run(["gcc", *flags, *WARNINGS, "replay.c", "-o", "replay", "-lm"], cwd=folder, check=True)
    program, content = [folder / "replay", str(observations.shape[1])], observations.astype(np.float32).tobytes()
    output = subprocess.run(program, input=content, stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(output, np.float32).reshape(*observations.shape[:2], -1)


def build_for_cortex_m4(folder):
    """Leaves caller.o, and returns the bytes of stack that the step uses."""
    (folder / "caller.c").write_text(CALLER)
    subprocess.run(
        [*CORTEX_M4, "-std=c99", "-O2", *WARNINGS, "-fstack-usage", "-c", "caller.c"], cwd=folder, check=True
    )
    return sum(int(line.split("\t")[1]) for line in (folder / "caller.su").read_text().splitlines())


def onnx_session(folder):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(folder / "controller.onnx", options)


def run_onnx(folder, observations):
    session, commands = onnx_session(folder), []
    feed = {each.name: np.zeros((len(observations), each.shape[1]), np.float32) for each in session.get_inputs()}
    for step in range(observations.shape[1]):
        command, *memory = session.run(None, feed | {"observation": observations[:, step].astype(np.float32)})
        feed |= dict(zip(["memory"], memory, strict=False))
        commands.append(command)
    return np.stack(commands, 1)


def export_both(folder, task, policy, **options):
    for name in "controller.h", "controller.onnx":
        fx2d_gym.export(task, policy, folder / name, requirements={}, **options)


class Episodes(NamedTuple):
    """What the simulator saw and commanded, shaped [episodes, steps, elements]."""

    seen: np.ndarray
    applied: np.ndarray
    lengths: np.ndarray
    widths: np.ndarray

    def error(self, commands):
        """The largest, as a share of each command's range. The commands may stop early."""
        steps = commands.shape[-2]
        return (abs(commands - self.applied[:, :steps]) / self.widths)[np.arange(steps) < self.lengths[:, None]].max()


def simulate(task, policy, episodes=1, **options):
    record = ["observation", {"applied": lambda world: world.action}]
    with fx2d_gym.Rollout(task, policy, episodes, record=record, action_delay=0, threads=1, **options) as runner:
        result, present = runner.run(), len(runner.batch.episode.present.names)
    low, high = np.array(list(runner.task.action_ranges.values())).T
    applied = low + (high - low) * (result.trajectories["applied"] + 1) / 2
    return Episodes(result.trajectories["observation"][..., :present], applied, result.lengths, high - low)


def errors(folder, task, policy, episodes=2, flags=("-std=c99", "-O1"), **options):
    """The largest error of the C and of the ONNX commands over whole episodes, as a share of each one's range."""
    export_both(folder, task, policy, **options)
    ours = simulate(task, policy, episodes, **options)
    return [ours.error(each) for each in (run_c(folder, ours.seen, flags), run_onnx(folder, ours.seen))]
