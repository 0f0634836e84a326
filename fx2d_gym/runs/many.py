"""Many runs at once, each on one core and in its own folder. Finished ones are never redone."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fx2d_gym.learners.divergence import DivergenceError
from fx2d_gym.runs.folders import claim
from fx2d_gym.runs.job import Job
from fx2d_gym.runs.pools import run_locally, run_on_ray
from fx2d_gym.runs.progress import progress_bars
from fx2d_gym.runs.run import OUTPUTS, Run, saved_record

POLL_SECONDS = 0.5


def run_many(
    jobs: Mapping[Path, Job],
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    finished: Callable[[Job, Run], None] = lambda job, run: None,
    diverged: dict[Path, str] | None = None,
) -> dict[Path, Run]:
    """Run each job in its folder: on `workers` local processes (by default one a core), or on a Ray cluster.

    A run that diverges stops them all, unless there is a dict `diverged` to put its message in.
    """
    runs = {}
    # Folders that exist come first, so that none is made before another is refused.
    for folder, job in sorted(jobs.items(), key=lambda item: not item[0].exists()):
        with claim(folder, job.settings, OUTPUTS):
            if done := job.finished_in(folder):
                runs[folder] = done
    calls = [partial(_work, job, folder, ray is None) for folder, job in jobs.items() if folder not in runs]
    if calls:
        with _watching(jobs, progress):
            for folder, run in run_locally(calls, workers) if ray is None else run_on_ray(calls, ray, workers):
                if isinstance(run, DivergenceError):
                    if diverged is None:
                        raise run
                    diverged[folder] = str(run)
                    continue
                runs[folder] = run
                if ray is not None:
                    run.save(folder)
                finished(jobs[folder], run)
    return {folder: runs[folder] for folder in jobs if folder in runs}


def _work(job: Job, folder: Path, local: bool) -> tuple[Path, Run | DivergenceError]:
    try:
        return folder, job.run_in(folder, threads=1) if local else job.run(threads=1)
    except DivergenceError as error:
        return folder, error


@contextmanager
def _watching(jobs: Mapping[Path, Job], show: bool) -> Iterator[None]:
    """One bar for each task and method, fed from the records that the runs write."""
    groups: dict[str, list[Path]] = {}
    for folder, job in jobs.items():
        groups.setdefault(f"{job.problem.name} {job.method} ({job.problem.mode})", []).append(folder)
    bars, stop = progress_bars(show), threading.Event()
    rows = [(bars.add_task(name, total=len(folders), best=""), folders) for name, folders in groups.items()]

    def refresh() -> None:
        unfinished = {task.id for task in bars.tasks if not task.finished}
        for bar, folders in (row for row in rows if row[0] in unfinished):
            shares = [saved_record(folder).get("progress", 0.0) for folder in folders]
            bars.update(bar, completed=sum(shares), best=f"{shares.count(1.0)} of {len(shares)} runs")

    def poll() -> None:
        while show and not stop.wait(POLL_SECONDS):
            refresh()

    thread = threading.Thread(target=poll, daemon=True)
    with bars:
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            refresh()
