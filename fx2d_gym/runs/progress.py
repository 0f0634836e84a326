"""Progress bars, on standard error."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


def progress_bars(show: bool) -> Progress:
    """Each bar needs a `best` field: the text after it."""
    name, best = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[best]}", markup=False)
    columns = name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), best
    return Progress(*columns, console=Console(stderr=True), disable=not show, refresh_per_second=4)
