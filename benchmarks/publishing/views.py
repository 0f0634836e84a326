"""Figures that are worked out from stored results. A page asks for one by its function's name."""

from collections import Counter
from statistics import mean, median
from typing import Any

from timing import per_second, times

from fx2d_gym.task.catalog import slug
from publishing.results import load, stored
from publishing.tables import cell, table, with_origin


def headline_speeds() -> str:
    modes = {"Rigid contacts": "", "Soft contacts": " with `softness=0.02`", "Position mode": " in position mode"}

    def speed(case: str) -> str:
        return ", ".join(cell("batches", f"{case}, 4,096", column) for column in ("Fx2D", "Ratio"))

    tasks = "Hopper", "Walker2d", "HalfCheetah"
    return table({"Task": task} | {title: speed(task + mode) for title, mode in modes.items()} for task in tasks)


def suite_scores() -> str:
    return with_origin(({key: row[key] for key in row if not _is_cost(key)} for row in load("suite").rows), "suite")


def suite_costs() -> str:
    rows = ({key: row[key] for key in row if key == "Task" or _is_cost(key)} for row in load("suite").rows)
    return with_origin(rows, "suite")


def suite_tally() -> str:
    return _tally("suite")


def realistic_tally() -> str:
    return _tally("realistic")


def demo_time() -> str:
    least, _, most, unit = cell("demo", "Arm", "Time").split()
    return f"{' to '.join(dict.fromkeys((least, most)))} {unit}"


def standard_table() -> str:
    names = "standard_parity", "standard_transfer", "standard_speed"
    return with_origin(
        (_standard_row(*rows) for rows in zip(*(load(name).rows for name in names), strict=True)), *names
    )


def standard_kept() -> str:
    shares = {row["task"]: _kept(row) for row in load("standard_transfer").rows}
    worst, good = min(shares, key=shares.__getitem__), sum(share >= 0.9 for share in shares.values())
    return (
        f"{good} of the {len(shares)} tasks from Gymnasium and DeepMind keep at least 90% of their return "
        f"in the original. The lowest share is {worst}'s {shares[worst]:.0%}"
    )


def standard_ratios() -> str:
    ratios = {row["task"]: row["ours"] / row["theirs"] for row in load("standard_speed").rows}
    slowest = min(ratios, key=ratios.__getitem__)
    middle, most = times(median(ratios.values())), times(max(ratios.values()))
    return f"{middle}, from {times(ratios[slowest])} on {slowest} to {most}"


def records_table() -> str:
    return with_origin([*_records(), _deepmind_means()], "records", "euler_records")


def deepmind_mean() -> str:
    return _deepmind_means()["In the original"]


def origins() -> str:
    results = {name: load(name) for name in stored()}
    return table(
        {"Name": f"`{name}`", "Commit": each.commit, "Software": each.software} for name, each in results.items()
    )


def _records() -> list[dict[str, Any]]:
    return sorted([*load("records").rows, *load("euler_records").rows], key=lambda row: row["Task"])


def _deepmind_means() -> dict[str, str]:
    rows = [row for row in _records() if row["DreamerV3"] != "–"]
    columns = "In the original", "DreamerV3", "Best published"
    return {"Task": "Mean of DeepMind's seven"} | {key: f"{mean(int(row[key]) for row in rows):.0f}" for key in columns}


def _is_cost(column: str) -> bool:
    return column == "Step" or ":" in column


def _tally(name: str) -> str:
    count = Counter(row["Verdict"] for row in load(name).rows)
    wins = f"PPO wins {count['ppo wins']} and the PID {count['pid wins']}"
    return f"{wins}, with {count['equivalent']} equivalent and {count['undecided']} undecided"


def _kept(transfer: dict[str, Any]) -> float:
    return float(transfer["theirs"] / transfer["ours"])


def _standard_row(parity: dict[str, Any], transfer: dict[str, Any], speed: dict[str, Any]) -> dict[str, str]:
    name, (score, method, source) = parity["task"], transfer["published"]
    if not name == transfer["task"] == speed["task"]:
        raise ValueError("The three results of the standard tasks list different tasks. Measure them all again.")
    steps, seconds = round(transfer["steps"] / 1e6, 1), transfer["cpu_seconds"]
    gaps = {key.title(): parity[key] for key in ("observations", "rewards")}
    return {
        "Task": f"[{name}](tasks/{slug(name)}.md)",
        **{title: f"{gap:.0e}".replace("e-0", "e-") if gap else "0" for title, gap in gaps.items()},
        "One step": f"{100 * parity['step']:.2g}%",
        "Training": f"{transfer['method'].upper()}, {steps:g}M, {seconds:.{int(seconds < 10)}f} s",
        "Return here": f"{transfer['ours']:,.0f}",
        "In the original": f"{transfer['theirs']:,.0f}",
        "Kept": f"{_kept(transfer):.0%}",
        "Published": f"{score:,.0f} ([{method}][{source}])",
        "Steps": per_second(speed["ours"]),
        "Against EnvPool": times(speed["ours"] / speed["theirs"]),
    }
