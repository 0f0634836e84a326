"""How well and how fast `fit` finds a machine's numbers.

`rig` and `speed` need trajectory_00.csv to trajectory_05.csv of the DFKI RIC Underactuated Robotics Lab's double
pendulum, design A.0 (github.com/dfki-ric-underactuated-lab/double_pendulum).
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from timing import Row

import fx2d_gym
from fx2d_gym.fitting.parameters import choose, with_values
from fx2d_sim import Scene
from fx2d_sim.spec.files import read_spec
from fx2d_sim.spec.lowering import lower

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import machines

# The makers' masses are 0.559 and 0.604 kg. These are 30% off, and there is no friction.
GUESS = """
entities:
  link1: {physics: {mass: 0.73, inertia: 0.004, center_of_mass: [0, -0.25]}}
  link2: {pose: [0, -0.3, 0], physics: {mass: 0.42, inertia: 0.003, center_of_mass: [0, -0.2]}}
joints:
  shoulder: {type: revolute, parent: world, child: link1}
  elbow: {type: revolute, parent: link1, child: link2, anchor: [0, -0.3]}
"""
MJCF = """
<mujoco>
  <option timestep="0.002" integrator="implicitfast"><flag contact="disable"/></option>
  <default><joint axis="0 -1 0"/></default>
  <worldbody>
    <body name="link1"><joint name="shoulder"/><inertial pos="0 0 -0.25" mass="0.73" diaginertia="1 1 1"/>
      <body name="link2" pos="0 0 -0.3"><joint name="elbow"/><inertial pos="0 0 -0.2" mass="0.42" diaginertia="1 1 1"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor name="shoulder" joint="shoulder"/><motor name="elbow" joint="elbow"/></actuator>
  <sensor><jointpos name="q1" joint="shoulder"/><jointpos name="q2" joint="elbow"/></sensor>
</mujoco>
"""
JOINTS, STEP, STEPS = ("shoulder", "elbow"), 0.002, 250
COLUMNS = {
    f"{joint}.{signal}": f"{column}{number}"
    for number, joint in enumerate(JOINTS, 1)
    for signal, column in (("position", "pos_meas"), ("speed", "vel_meas"), ("effort", "tau_con"))
}
LINKS = [f"link{number}.{key}" for number in (1, 2) for key in ("mass", "inertia", "center_of_mass.y")]
DRIVES = [f"{joint}.{key}" for joint in JOINTS for key in ("damping", "dry_friction", "armature")]
MODELS = {
    "Masses, inertias, centres, damping, dry friction and armature": LINKS + DRIVES,
    "And delay": [*LINKS, *DRIVES, "delay"],
    "And each fitted log's encoder offsets": [
        *LINKS,
        *DRIVES,
        "delay",
        *(f"{joint}.position.offset" for joint in JOINTS),
    ],
}
# For MuJoCo, in the order of LINKS + DRIVES. Its searches stall on a bound, so they start just inside.
START = np.array([0.73, 0.004, -0.25, 0.42, 0.003, -0.2, *[1e-3, 1e-2, 1e-4] * 2])
LOW, HIGH = np.array([0.01, 1e-5, -1] * 2 + [0] * 6), np.array([5, 1, 0] * 2 + [1] * 6)
SCALE = np.array([0.5, 0.005, 0.2] * 2 + [0.05, 0.1, 0.005] * 2)
TOLERANCE = 5e-3
"""The gain, as a share of the cost, at which `fit` stops on these logs."""
SIMULATED = {
    "ARM": "Double pendulum, with no speeds logged",
    "CRANE": "Crane whose swing is not logged",
    "SLIDER": "Sprung slider",
    "SERVO": "Saturating position servo, with delay",
    "FOUR_BAR": "Four-bar linkage",
    "SEGWAY": "Segway under feedback",
    "WHEEL": "Wheel, from speed and effort alone",
    "GEARED": "Gear train",
    "DRIVE": "Drive with friction, lag, backlash and a torque-speed line",
}


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = process_time()
    return work(), process_time() - began


def median_run(work: Callable[[], Any]) -> tuple[Any, float]:
    return sorted((timed(work) for _ in range(3)), key=lambda run: run[1])[1]


def trajectories(logs: Path | None) -> list[Path]:
    if len(files := sorted(logs.glob("trajectory_0[0-5].csv")) if logs else []) != 6:
        raise ValueError("--logs must name a folder with the double pendulum's trajectory_00.csv to trajectory_05.csv")
    return files


def fit_rig(logs: list[Path], folder: Path, free: list[str]) -> fx2d_gym.Fit:
    (folder / "rig.yaml").write_text(GUESS)
    return fx2d_gym.fit(folder / "rig.yaml", logs[::2], test=logs[1::2], columns=COLUMNS, free=free, threads=1)


def held_out(fit: fx2d_gym.Fit) -> float:
    return float(np.sqrt(np.mean([error.after**2 for error in fit.errors.values()])))


def measure(fit: fx2d_gym.Fit, logs: list[Path], folder: Path) -> float:
    """The RMS error of both angles, from each window's first logged sample, in a `Scene`."""
    lowered = lower(read_spec(folder / "rig.yaml"))
    free = choose(lowered, [name for name in fit.values if ".offset" not in name])
    spec, errors = with_values(lowered.spec, free, [fit.values[each.name] for each in free]), []
    late = fit.values.get("delay", 0.0) / STEP
    for state, commands, angles in zip(*windows(logs, late), strict=True):
        scene = Scene.from_spec(spec, sleeping=False)
        joints: list[Any] = [scene.get_joint(name) for name in JOINTS]
        for joint, angle, speed in zip(joints, state[1:3], state[3:], strict=True):
            joint.set_control_mode("effort")
            joint.set_theta(angle)
            joint.set_omega(speed)
        for efforts, logged in zip(commands, angles, strict=True):
            errors.append([joint.get_theta() for joint in joints] - logged)
            for joint, effort in zip(joints, efforts, strict=True):
                joint.set_effort(effort)
            scene.step(STEP)
    return float(np.sqrt(np.mean(np.angle(np.exp(1j * np.array(errors))) ** 2)))


def rig(logs: Path | None, folder: Path) -> Iterator[Row]:
    files = trajectories(logs)
    fit_rig(files, folder, LINKS[:1])  # loads the kernels
    for name, free in MODELS.items():
        fit, seconds = timed(lambda free=free: fit_rig(files, folder, free))
        row = {"Model": name, "Error": f"{measure(fit, files[1::2], folder):.3f} rad", "Time": f"{seconds:.1f} s"}
        yield row | ({"With the held-out logs' offsets": f"{held_out(fit):.3f} rad"} if "offset" in name else {})


def windows(logs: list[Path], late: float = 0.0) -> tuple[np.ndarray, ...]:
    """MuJoCo's starting states, the commands of so many samples before, and the measured angles."""
    tables = [pd.read_csv(log).to_numpy(copy=True) for log in logs]
    for table in tables:
        index = np.arange(len(table))
        table[:, 5:7] = np.transpose([np.interp(index - late, index, each) for each in table[:, 5:7].T])
    rows = np.concatenate([table[: len(table) // STEPS * STEPS] for table in tables]).reshape(-1, STEPS, 9)
    return np.c_[np.zeros(len(rows)), rows[:, 0, 1:5]], rows[..., 5:7].copy(), rows[..., 1:3].copy()


def mujoco_model(values: np.ndarray, spec: Any) -> Any:
    for number, (mass, inertia, center) in enumerate(values[:6].reshape(2, 3), 1):
        body = spec.body(f"link{number}")
        body.mass, body.inertia, body.ipos = mass, [inertia] * 3, [0, 0, center]
    for name, (damping, friction, armature) in zip(JOINTS, values[6:].reshape(2, 3), strict=True):
        joint = spec.joint(name)
        joint.damping[0], joint.frictionloss, joint.armature = damping, friction, armature
    return spec.compile()


def mujoco_errors(logs: list[Path]) -> Callable[[np.ndarray], np.ndarray]:
    import mujoco
    from mujoco import rollout

    spec, (states, commands, angles) = mujoco.MjSpec.from_string(MJCF), windows(logs)
    data = mujoco.MjData(spec.compile())
    return lambda values: (rollout.rollout(mujoco_model(values, spec), data, states, commands)[1] - angles).ravel()


def with_rollout(logs: list[Path]) -> np.ndarray:
    return least_squares(mujoco_errors(logs), START, bounds=(LOW, HIGH), x_scale=SCALE, ftol=TOLERANCE).x


def with_sysid(logs: list[Path]) -> np.ndarray:
    import mujoco
    from mujoco import sysid

    spec, (states, commands, angles), time = mujoco.MjSpec.from_string(MJCF), windows(logs), STEP * np.arange(STEPS + 1)
    model, parameters = spec.compile(), sysid.ParameterDict()
    parameters.add(sysid.Parameter("all", START, LOW, HIGH))
    controls = [sysid.TimeSeries.from_control_names(time, np.r_[each, each[-1:]], model) for each in commands]
    sensed = [sysid.TimeSeries.from_names(time[:-1], each, model) for each in angles]
    sequences = sysid.ModelSequences("rig", spec, list(map(str, range(len(states)))), list(states), controls, sensed)
    residuals = sysid.build_residual_fn(
        models_sequences=[sequences],
        build_model=lambda parameters, spec: mujoco_model(parameters.as_vector(), spec),
        # Its own would resample, and weigh each window by its size.
        modify_residual=lambda _, ours, logged, *more, **named: (ours.data - logged.data, ours, logged),
        resample_true=False,
        n_threads=1,
    )
    with redirect_stdout(None):
        found = sysid.optimize(parameters, residuals, "scipy_parallel_fd", False, x_scale=SCALE, ftol=TOLERANCE)
    return found[0].as_vector()


def speed(logs: Path | None, folder: Path) -> Iterator[Row]:
    files = trajectories(logs)
    fit_rig(files, folder, LINKS[:1])
    fit, ours = median_run(lambda: fit_rig(files, folder, LINKS + DRIVES))
    yield {"Method": "`fx2d_gym.fit`", "Error": f"{measure(fit, files[1::2], folder):.3f} rad", "Time": f"{ours:.2g} s"}
    judge = mujoco_errors(files[1::2])
    for name, method in (("`mujoco.sysid`", with_sysid), ("SciPy over `mujoco.rollout`", with_rollout)):
        values, seconds = median_run(lambda method=method: method(files[::2]))
        error = np.sqrt(np.mean(judge(values) ** 2))
        yield {
            "Method": name,
            "Error": f"{error:.3f} rad",
            "Time": f"{seconds:.2g} s",
            "Ratio": f"{seconds / ours:.1f}x",
        }


def fit_machine(machine: Any, log: Any, folder: Path, **options: Any) -> fx2d_gym.Fit:
    guess = machine.write_guess(folder / "guess.yaml")
    return fx2d_gym.fit(guess, log, free=list(machine.guess), window=machine.window, threads=1, **options)


def worst_miss(machine: Any, fit: fx2d_gym.Fit) -> float:
    return max(abs(fit.values[name] / value - 1) for name, value in machine.truth.items())


def recovery(folder: Path, trials: int = 8) -> Iterator[Row]:
    """Each trial has its own noise, and a guess of up to twice or half each value. What is guessed as 0 stays so."""
    for name, title in SIMULATED.items():
        machine, misses = getattr(machines, name), []
        exact, truth, began = machine.exact_log(), machine.truth, process_time()
        for seed in range(100, 100 + trials):
            random = np.random.default_rng(seed)
            guess = {key: given and truth[key] * 2 ** random.uniform(-1, 1) for key, given in machine.guess.items()}
            fit = fit_machine(replace(machine, guess=guess), machine.noisy(exact, seed), folder)
            misses.append(worst_miss(machine, fit))
        seconds = (process_time() - began) / trials
        yield {"Machine": title, "Free": len(truth), "Worst miss": f"{max(misses):.1%}", "Time": f"{seconds:.1f} s"}


def coverage(folder: Path, trials: int = 20) -> Iterator[Row]:
    """Beside white noise, a sensor may drift, or something unlogged may add to the commands."""
    for name in ("ARM", "SLIDER", "SERVO", "DRIVE"):
        machine = getattr(machines, name)
        exact, covered = machine.exact_log(), defaultdict(list)
        size, rows = [0.02 * exact[signal].std() for signal in machine.commands], len(exact["time"])
        for trial, seed in enumerate(range(300, 300 + 2 * trials)):  # the method was chosen on other seeds
            drifts = zip(machine.noise.items(), machines.wander(seed, rows, len(machine.noise)).T, strict=True)
            drifting = exact | {signal: exact[signal] + 2 * noise * drift for (signal, noise), drift in drifts}
            logs = {"White noise": exact, "Drifting sensors": drifting} if trial < trials else {}
            logs["Unlogged disturbance"] = machine.exact_log(pushes=size * machines.wander(seed, rows, len(size)))
            for title, log in logs.items():
                found = fit_machine(machine, machine.noisy(log, seed), folder).parameters
                pairs = ((found[key], value) for key, value in machine.truth.items())
                covered[title] += [each.determined and each.low <= value <= each.high for each, value in pairs]
        yield {"Machine": SIMULATED[name]} | {title: f"{np.mean(hits):.0%}" for title, hits in covered.items()}


def hour(folder: Path) -> Iterator[Row]:
    """A minute's motion sixty times over, with fresh noise."""
    minute = machines.ARM.exact_log(60, 0.001)
    log = {name: np.concatenate([each + 61 * i * (name == "time") for i in range(60)]) for name, each in minute.items()}
    pd.DataFrame(machines.ARM.noisy(log)).round(5).to_csv(folder / "hour.csv", sep=";", decimal=",", index=False)
    with TemporaryDirectory() as out:  # a fit that is found there would be returned at once
        fit, seconds = timed(lambda: fit_machine(machines.ARM, folder / "hour.csv", folder, out=out))
    (folder / "hour.csv").unlink()
    miss = worst_miss(machines.ARM, fit)
    yield {"Log": "An hour at 1 kHz", "Worst miss": f"{miss:.3%}", "Time": f"{seconds:.0f} s"}
