import fx2d_gym
from fx2d_gym.cli.shared import print_table


def command() -> None:
    """List the tasks."""
    tasks = [fx2d_gym.find_task(name) for name in fx2d_gym.task_names()]
    rows = [(task.__name__, (task.__doc__ or "").strip().split("\n")[0], f"{task.solved:g}") for task in tasks]
    print_table(("Task", "Goal", "Solved at"), rows, text_columns=2)
