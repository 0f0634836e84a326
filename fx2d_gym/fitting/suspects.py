"""The usual causes of a poor fit. Each is tried by fitting again, and is named only if that mends it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from fx2d_gym.fitting.logs.reading import Log, Series
from fx2d_gym.fitting.logs.units import UNITS
from fx2d_gym.fitting.parameters import DELAY, Parameter, list_parameters, of_signals, with_values
from fx2d_gym.fitting.problem import Problem, Solution
from fx2d_gym.fitting.verdict import GOOD, SLIGHT, Score, best_of, clipped, on_bounds
from fx2d_sim.spec.parts import BodyKind

MENDS, PROMISING, AS_GOOD = 0.5, 0.7, 1.3
"""Ratios of misfits: what a suspect must leave at most, what it must promise to be tried, and a tie with the best."""
MOST_NAMED = 2
FREED = {"Friction": ("damping", "dry_friction"), "A motor's cap": ("max_effort",), "Mass": ("mass", "inertia")}


class Suspect(NamedTuple):
    title: str
    """Empty for the scales of signals, whose values say what is wrong."""
    freed: Sequence[Parameter] = ()
    change: str = ""
    """What else is different, as advice."""
    problem: Problem | None = None


class Mend(NamedTuple):
    sentence: str
    misfit: float


def mends(solution: Solution, found: Score, report: Callable[[str], None]) -> list[str]:
    """A sentence for the suspect that mends the fit best, and for any that does as well."""
    # Where some motion is in no log, the misfit of even the true scene varies by a few percent.
    if found.misfit < (GOOD if solution.objective.hides_motion else SLIGHT / 2):
        return []
    tried = [mend for suspect in _restraints(solution) for mend in _tried(suspect, solution, found)]
    # A cap that cuts most commands points to their unit. Raising it would only make the masses as wrong.
    swamped = any(share > 0.5 for share, _ in clipped(solution).values())
    if swamped or min([found.misfit, *(each.misfit for each in tried)]) > SLIGHT:
        report("Looking for the cause of the errors")
        suspects = list(_omissions(solution))
        # Derivatives say nothing of a fit that is far off, or of commands that a cap hides.
        suspects = suspects if found.verdict == "bad" or swamped else _promising(solution, suspects)
        others: list[Mend] = []
        for index, suspect in enumerate(suspects):
            # The first two may tie: on many machines, a reversed command looks like a reversed sensor.
            if index < 2 or all(each.misfit > SLIGHT for each in others):
                others += _tried(suspect, solution, found)
        tried = [*others, *tried] if swamped else [*tried, *others]
    most = AS_GOOD * min((each.misfit for each in tried), default=0.0) + SLIGHT / 2
    named = [
        f"{sentence} The error beyond the noise then falls from {found.misfit:.0%} of the motion to {misfit:.0%}."
        for sentence, misfit in dict(tried).items()
        if misfit <= most
    ]
    return [*named[:1], *(f"Or else: {each}" for each in named[1:MOST_NAMED])]


def _tried(suspect: Suspect, solution: Solution, found: Score) -> Iterator[Mend]:
    problem, threads = (suspect.problem or solution.problem).excerpt(), solution.search.threads
    if found.verdict != "bad" and suspect.title:
        problem = problem.guessing(solution.values)

    def solved(problem: Problem) -> tuple[Solution, Score]:
        return best_of(islice(problem.starts(threads), 1), threads, lambda text: None, guesses=1)

    try:
        again, new = solved(_freeing(problem, suspect.freed))
        if new.verdict == "bad" or new.misfit > MENDS * found.misfit:
            return
        values = {each: again.values[each.name] for each in suspect.freed}
        if suspect.title:
            change = suspect.change or f"Make {', '.join(dict.fromkeys(each.vector for each in values))} free"
            gives = ", ".join(f"{each.name} = {value:.3g}" for each, value in values.items())
            gives = f", which gives {gives}" * (0 < len(values) <= 4)
            yield Mend(f"{suspect.title} seems to be the cause. {change}{gives}.", new.misfit)
            return
        # Masses that are free too take up a part of any scale, so the nearest unit is tried for itself.
        units = {each.signal: _nearest_unit(problem, each.signal, value) for each, value in values.items()}
        factors = {signal: factor for signal, (_, factor) in units.items() if factor != 1}
        plain = solved(_rescaled(problem, factors))[1].misfit if factors else math.inf
    except ValueError:  # the logs or the scene rule it out
        return
    if plain <= min(AS_GOOD * new.misfit + SLIGHT / 2, MENDS * found.misfit):
        yield Mend(" ".join(_of_unit(problem, signal, *units[signal]) for signal in factors), min(plain, new.misfit))
    else:
        needs = " and ".join(f"{each.signal} seems to need a factor of {value:.3g}" for each, value in values.items())
        yield Mend(f"{needs}. Correct the unit, or make {', '.join(each.name for each in values)} free.", new.misfit)


def _restraints(solution: Solution) -> Iterator[Suspect]:
    problem = solution.problem
    known = {each.name: each for each in _everything(problem)}
    if caps := clipped(solution):
        spec = with_values(problem.spec, [known[name] for name in caps], [10 * peak for _, peak in caps.values()])
        change = " and ".join(f"{name} above {peak:.3g}" for name, (_, peak) in caps.items())
        yield Suspect("A cap that clips the commands", (), f"Raise {change}", replace(problem, spec=spec))
    if held := on_bounds(solution):
        wider = [replace(each, low=known[each.name].low, high=known[each.name].high) for each in held]
        others = [each for each in problem.parameters if each not in held]
        change = f"Widen the bounds of {', '.join(each.name for each in held)}"
        yield Suspect("A bound", wider, change, replace(problem, parameters=others))


def _omissions(solution: Solution) -> Iterator[Suspect]:
    """What might have been free, with the simplest first."""
    problem, mechanism = solution.problem, solution.problem.mechanism
    fixed = {each.name: each for each in _everything(problem) if each.name not in solution.values}
    groups = [motor.signal for motor in mechanism.motors], mechanism.measured
    scales = [[fixed[name] for signal in signals if (name := f"{signal}.scale") in fixed] for signals in groups]
    yield from (Suspect("", group) for group in scales if group)
    yield from (Suspect("", [each]) for group in scales if len(group) > 1 for each in group)
    for signals in reversed(groups):
        if offsets := [each for each in fixed.values() if each.signal in signals and not each.geometric]:
            yield Suspect("An offset", offsets)
    if DELAY in fixed and mechanism.motors:
        yield Suspect("A delay", [fixed[DELAY]])
    owners = [
        *mechanism.lowered.axes,
        *(name for name, e in problem.spec.entities.items() if e.kind is BodyKind.DYNAMIC),
    ]
    for title, keys in FREED.items():
        listed = [fixed[name] for owner in owners for key in keys if (name := f"{owner}.{key}") in fixed]
        if listed := [each for each in listed if math.isfinite(each.guess) and (each.guess or not each.geometric)]:
            yield Suspect(title, listed)


def _everything(problem: Problem) -> list[Parameter]:
    signals = of_signals(problem.logs[0].signals, problem.mechanism.commands, range(len(problem.logs)))
    return [*list_parameters(problem.mechanism.lowered), *signals]


def _promising(solution: Solution, suspects: list[Suspect]) -> list[Suspect]:
    """Near a fit that is about right, one Jacobian shows which are worth a search."""
    if not suspects:
        return []
    fitted = solution.problem.excerpt().guessing(solution.values)
    everything = _freeing(fitted, list(dict.fromkeys(each for suspect in suspects for each in suspect.freed)))
    places, own = everything.parameters.index, list(range(len(fitted.parameters)))
    groups = [own, *([*own, *map(places, suspect.freed)] for suspect in suspects)]
    present, *left = everything.search(solution.search.threads).promises(everything.split[0], groups)
    most = min(PROMISING * present, AS_GOOD * min(left) + 0.1)
    return [suspect for suspect, share in zip(suspects, left, strict=True) if share < most]


def _freeing(problem: Problem, freed: Sequence[Parameter]) -> Problem:
    scaled = {each.signal: 1.0 for each in freed if each.signal and each.geometric}
    return replace(_rescaled(problem, scaled), parameters=[*problem.parameters, *freed])


def _rescaled(problem: Problem, factors: Mapping[str, float]) -> Problem:
    """A logged speed would be at odds with its position on another scale, so it is left out."""
    speeds = {each.speed for each in problem.mechanism.coordinates if each.position in factors}
    speeds -= {each.signal for each in problem.parameters}

    def rescaled(log: Log) -> Log:
        kept = ((name, series) for name, series in log.signals.items() if name not in speeds)
        return replace(
            log, signals={name: Series(time, value * factors.get(name, 1.0)) for name, (time, value) in kept}
        )

    return replace(problem, logs=list(map(rescaled, problem.logs)), tests=list(map(rescaled, problem.tests)))


def _nearest_unit(problem: Problem, signal: str, scale: float) -> tuple[str, float]:
    """Its name, and the factor on the signal that gives it."""
    given, units = abs(problem.logs[0].factors[signal]), UNITS[problem.mechanism.units[signal]]
    sizes = [("", 1.0), *((name, size / given) for name, size in units.items())]
    name, size = min(sizes, key=lambda each: abs(math.log(each[1] / abs(scale))))
    return name, math.copysign(size, scale)


def _of_unit(problem: Problem, signal: str, unit: str, factor: float) -> str:
    whole = factor * problem.logs[0].factors[signal]
    if not unit:
        return f"The sign of {signal} seems to be reversed. Give it the unit {whole:.6g}."
    if whole < 0:
        return f"{signal} seems to be in {unit}, with its sign reversed. Give it the unit {whole:.6g}."
    return f"{signal} seems to be in {unit}. Give it that unit."
