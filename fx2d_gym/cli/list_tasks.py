import typer

import fx2d_gym
from fx2d_gym.cli.shared import print_table
from fx2d_gym.task.catalog import DM_CONTROL, GYM_PUSHT, GYMNASIUM, REAL_AI_GYM, SUITE

TITLES = {
    SUITE: "The suite, with classical controllers",
    GYMNASIUM: "Standard tasks from Gymnasium",
    DM_CONTROL: "Standard tasks from the DeepMind Control Suite",
    REAL_AI_GYM: "Standard tasks from RealAIGym",
    GYM_PUSHT: "A standard task from gym-pusht",
}


def command() -> None:
    """List the tasks."""
    for group, title in TITLES.items():
        tasks = [fx2d_gym.find_task(name) for name in fx2d_gym.task_names(group)]
        goals = [(task.__doc__ or "").strip().split("\n")[0] for task in tasks]
        rows = [
            (task.__name__, goal, "–" if task.solved is None else f"{task.solved:g}")
            for task, goal in zip(tasks, goals, strict=True)
        ]
        typer.secho(title, bold=True)
        print_table(("Task", "Goal", "Solved at"), rows, text_columns=2)
