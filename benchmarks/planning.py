"""How good plans, MPC and gradients are, and what they cost. All times are CPU time on one core."""

import sys
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from timing import Row, duration

import fx2d_gym
from fx2d_gym.learners.seeds import TEST

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import optimal

EPISODES = 8
LEGGED = {"HalfCheetah", "Hopper", "Spider", "Walker2d"}


def timed(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    began = process_time()
    return call(*arguments, threads=1, **keywords), process_time() - began


def mean_return(task: str, controller: Any, **options: Any) -> float:
    return float(fx2d_gym.rollout(task, controller, EPISODES, seed=TEST, threads=1, **options).returns.mean())


def best(tasks: list[str] | None = None) -> Iterator[Row]:
    """What `compare --best` reports, with the stored controllers in place of new ones."""
    fx2d_gym.plan(optimal.Regulated, 2)  # loads the kernels
    for task in tasks or fx2d_gym.task_names("suite"):
        plan, seconds = timed(fx2d_gym.plan, task, EPISODES, seed=TEST)
        zero, top = mean_return(task, None), plan.returns.mean()
        sides = {"PID": plan.guesses["pid"], "Agent": plan.guesses["agent"]}
        row = {"Task": task, "Zero": f"{zero:,.1f}", **{name: f"{each.mean():,.1f}" for name, each in sides.items()}}
        row |= {"Best": f"{top:,.1f}"}
        row |= {f"{name} closes": f"{(each.mean() - zero) / (top - zero):.1%}" for name, each in sides.items()}
        ahead = np.sum(plan.returns > np.maximum(*sides.values()))
        yield row | {"Episodes above both": f"{ahead} of {EPISODES}", "Time an episode": duration(seconds / EPISODES)}


def mpc(tasks: list[str] | None = None) -> Iterator[Row]:
    fx2d_gym.plan(optimal.Regulated)
    for task in tasks or sorted(set(fx2d_gym.task_names("suite")) - LEGGED):
        env, returns, firsts, later = fx2d_gym.make(task), np.zeros(EPISODES), [], []
        planner = fx2d_gym.MPC(task, env, threads=1)
        for episode in range(EPISODES):
            seen, times, ended = env.reset(seed=TEST + episode)[0], [], False
            while not ended:
                began, action = process_time(), planner.predict(seen)[0]
                times.append(process_time() - began)
                seen, reward, *flags, _ = env.step(action)
                returns[episode], ended = returns[episode] + reward, any(flags)
            firsts, later = [*firsts, times[0]], later + times[1:]
        mode = planner.interface.control_mode
        zero, pid = mean_return(task, None), mean_return(task, "pid", control_mode=mode)
        yield {
            "Task": task,
            "PID": f"{pid:,.1f}",
            "MPC": f"{returns.mean():,.1f}",
            "Share of the PID's lead": f"{(returns.mean() - zero) / (pid - zero):.0%}",
            "Step": duration(planner.interface.dt),
            "Time a step": duration(np.mean(later)),
            "99th percentile": duration(np.quantile(later, 0.99)),
            "First step": duration(np.median(firsts)),
        }


def known() -> Iterator[Row]:
    """Cases whose answer is known, swing-ups from no guess, and growth with the horizon."""

    def row(case: str, result: str, seconds: float) -> Row:
        return {"Case": case, "Result": result, "Time": duration(seconds)}

    fx2d_gym.plan(optimal.Regulated)
    plan, seconds = timed(fx2d_gym.plan, optimal.Regulated, EPISODES, seed=TEST)
    miss = abs(plan.returns / optimal.Regulated.optimum(plan.observations[:, 0]) - 1).max()
    yield row("A linear plant with a quadratic reward", f"Within {miss:.5%} of Riccati's optimum", seconds / EPISODES)
    plan, seconds = timed(fx2d_gym.plan, optimal.Hurried, EPISODES, seed=TEST)
    late = plan.lengths - optimal.Hurried.fewest_steps(plan.observations[:, 0, 0])
    result = f"{late.min():+.2f} to {late.max():+.2f} steps from the closed form"
    yield row("A minimum-time move, with a flat reward", result, seconds / EPISODES)
    steps = optimal.Pushed.max_episode_steps
    found, seconds = timed(fx2d_gym.gradient, optimal.Pushed, np.full((steps, 1), 0.5), ["actions", "puck.mass"])
    exact = np.r_[optimal.Pushed.levers(), -0.5 * optimal.Pushed.levers().sum() / optimal.MASS]
    miss = abs(np.r_[found["actions"][:, 0], found["puck.mass"]] / exact - 1).max()
    yield row("A gradient by the actions and the mass", f"Each element within {miss:.3%} of the closed form", seconds)
    for task in "CartPole", "DMAcrobotSwingup":
        plans, times = zip(
            *(timed(fx2d_gym.plan, task, seed=TEST + i, guesses=[]) for i in range(EPISODES)), strict=True
        )
        # Both pay 1 a step when upright.
        held, returns = sum(each.rewards[0, -75:-25].min() > 0.8 for each in plans), [each.returns[0] for each in plans]
        up = sum(np.sum(each.rewards > 0.8) * each.task.kind.dt > 2 for each in plans)
        result = f"Up for over 2 s in {up} of {EPISODES}, and at the end in {held}."
        result += f" Returns of {min(returns):.0f} to {max(returns):.0f}"
        yield row(f"{task} from no guess, at worst", result, max(times))
    for case, call in {
        "plan": lambda steps, **more: fx2d_gym.plan("CartPole", horizon=62, max_episode_steps=steps, **more),
        "gradient": lambda steps, **more: fx2d_gym.gradient(
            "Crane", np.zeros((steps, 1)), max_episode_steps=steps, **more
        ),
    }.items():
        (short, long), peaks = (timed(call, steps)[1] for steps in (250, 2500)), []
        for steps in 250, 2500:
            tracemalloc.start()
            call(steps, threads=1)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        result = f"{long / short:.1f}x the time and {peaks[1] / peaks[0]:.1f}x the memory ({peaks[1] / 1e6:.0f} MB)"
        yield row(f"`{case}` for 2,500 steps in place of 250", result, long)


def design(folder: Path) -> Iterator[Row]:
    """Each jump is that of the scene that the run wrote."""
    free = {"thigh.stretch.y": (0.5, 2.5), "shin.stretch.y": (0.5, 2.5), "knee.stiffness": (0.0, 2.0)}
    task = Path(__file__).with_name("jumper")
    for method, budget in (
        (fx2d_gym.tune, {"steps": 200_000, "hyper": {"episodes": 1}}),
        (fx2d_gym.train, {"steps": 200_000}),
    ):
        for given in None, free:
            out = folder / f"{method.__name__}-{bool(given)}"
            run, scene = method(task, free=given, out=out, threads=1, **budget), (out if given else task) / "scene.yaml"
            found = {"thigh.stretch.y": 1.0, "shin.stretch.y": 1.0, "knee.stiffness": 0.0} | run.design
            yield {
                "Run": f"`{method.__name__}`{', with `free`' if given else ''}",
                "Thigh (m)": f"{0.2 * found['thigh.stretch.y']:.2f}",
                "Shin (m)": f"{0.2 * found['shin.stretch.y']:.2f}",
                "Spring (N m/rad)": f"{found['knee.stiffness']:.2f}",
                "Jump (m)": f"{fx2d_gym.rollout(task, out, 2, scene=scene).returns[0]:.2f}",
                "Best plan (m)": f"{fx2d_gym.plan(task, guesses=[out], scene=scene, threads=1).returns[0]:.2f}",
                "Time to search": duration(run.cpu_seconds),
            }
