"""A fit in words and tables, for the terminal and the page alike."""

import math
from collections.abc import Mapping
from typing import Any

HEADLINES = {
    "good": "A good fit: the scene predicts the held-out motion",
    "rough": "A rough fit: the scene misses part of the motion",
    "bad": "A bad fit: the scene does not predict the motion",
}


def headline(fit: Any) -> str:
    return HEADLINES[fit.verdict or "rough"]


def error_table(fit: Any) -> tuple[list[str], list[list[str]]]:
    """The header and the rows."""
    errors = fit.errors.values()
    columns = {"Held-out error": [each.after for each in errors]}
    if any(each.after != each.without_offset for each in errors):
        columns["Without offsets"] = [each.without_offset for each in errors]
    columns |= {"Guess's error": [each.before for each in errors], "Noise": [*fit.noise.values()]}
    columns["Motion"] = [*fit.motion.values()]
    rows = zip(fit.errors.items(), *columns.values(), strict=True)
    return ["Signal", *columns], [[name, *(f"{n:.3g} {each.unit}" for n in sizes)] for (name, each), *sizes in rows]


def number(value: float) -> str:
    return f"{value:.4g}" if math.isfinite(value) else "∞" if value > 0 else "−∞"


def interval(estimate: Any) -> str:
    return span(estimate.low, estimate.high) if estimate.determined else "not determined"


def span(low: float, high: float) -> str:
    """With the digits that tell its ends apart."""
    digits = min(3 + max(int(math.log10(max(abs(low), abs(high), 1e-30) / max(high - low, 1e-30)) + 0.3), 0), 7)
    return f"{low:.{digits}g} to {high:.{digits}g}"


def combination(changes: Mapping[str, float]) -> str:
    if len(changes) == 1:
        return f"{next(iter(changes))} has no effect that these logs show"
    return "The motion stays the same with " + ", ".join(f"{name} {change:+.3g}" for name, change in changes.items())
