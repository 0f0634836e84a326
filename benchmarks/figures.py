"""The one command behind every published figure. docs/benchmarks.md explains it."""

import hashlib
import inspect
import pkgutil
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer
from publishing import pages, results
from publishing.catalog import BENCHMARKS, SPEED
from publishing.tables import table

RUNS = results.ROOT / "runs/figures"


def measure(name: str, **options: Any) -> results.Result:
    function, result = pkgutil.resolve_name(BENCHMARKS[name].function), results.empty_result(name)
    takes = inspect.signature(function).parameters
    if options["tasks"] and "tasks" not in takes:
        raise ValueError(f"{name} takes no --task")
    # A killed benchmark finds its runs again, as long as the code is the same.
    folder = RUNS / f"{name}-{hashlib.sha256(str(result.sources).encode()).hexdigest()[:8]}"
    if "folder" in takes:
        folder.mkdir(parents=True, exist_ok=True)
    for row in function(**{key: value for key, value in (options | {"folder": folder}).items() if key in takes}):
        print(*row.values(), sep=" | ", flush=True)
        result.rows.append(row)
    return result


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"To measure: `speed`, or {', '.join(BENCHMARKS)}.")] = None,
    stale: Annotated[bool, typer.Option("--stale", help="Measure all that are out of date.")] = False,
    task: Annotated[list[str] | None, typer.Option(help="Try only this task, and store nothing. Repeatable.")] = None,
    logs: Annotated[Path | None, typer.Option(help="The real double pendulum's, for fit_rig and fit_speed.")] = None,
) -> None:
    """Measure the benchmarks named, write every stored figure into the manual, and list those that are out of date."""
    chosen = [each for name in names or () for each in (SPEED if name == "speed" else [name])]
    if unknown := set(chosen) - set(BENCHMARKS):
        raise typer.BadParameter(f"{min(unknown)} is no benchmark. Choose from speed, {', '.join(BENCHMARKS)}.")
    failed = []
    for name in dict.fromkeys([*chosen, *filter(results.changed, results.stored() if stale else ())]):
        print(f"\nMeasuring {name}", flush=True)
        try:
            result = measure(name, tasks=task, logs=logs)
        except Exception:  # one missing peer must not cost the hours that the others take
            traceback.print_exc()
            failed.append(name)
            continue
        print(f"\n{table(result.rows)}\n")
        if not task:
            results.save(name, result)
    for page, text in pages.outdated().items():
        page.write_text(text, "utf-8")
        print(f"Rewrote {page.relative_to(results.ROOT)}")
    behind = {name: parts for name in results.stored() if (parts := results.changed(name))}
    print(f"{len(behind)} of {len(results.stored())} results are out of date")
    for name, parts in behind.items():
        print(f"  {results.command(name):<48} # changed: {', '.join(parts)}")
    if failed:
        raise SystemExit(f"These failed, and keep their stored results: {', '.join(failed)}")


if __name__ == "__main__":
    typer.run(main)
