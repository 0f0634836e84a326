"""The same idea has the same flag in every command."""

import json
from collections import defaultdict

import pytest
import typer
from toy_task import write_task
from typer.testing import CliRunner

from fx2d_gym.cli import app
from fx2d_sim.runtime.processor import Processor

COMMANDS = typer.main.get_command(app).commands
FLAGS = {
    name: {flag: option for option in command.params for flag in option.opts} for name, command in COMMANDS.items()
}
OF_0_2 = {
    "train": "out algo steps seconds seed mode set hyper start threads tensorboard",
    "tune": "out steps seconds seed mode set hyper threads tensorboard",
    "compare": "out algo seeds seed episodes steps seconds hyper pid-mode agent-mode set add residual mpc realistic "
    "margin robustness workers ray",
    "fit": "out free column unit period test window threads",
    "play": "policy video seconds seed joint overlay size mode set",
    "export": "policy out mode set",
    "reference": "mode only all again score-only workers ray",
    "import": "out",
}


@pytest.mark.parametrize("command", OF_0_2)
def test_released_flags_remain(command):
    assert {f"--{flag}" for flag in OF_0_2[command].split()} <= FLAGS[command].keys()


@pytest.mark.parametrize(
    ("flag", "commands"),
    [
        ("--mode", "train tune compare play export reference"),
        ("--threads", "train tune compare fit reference"),
        ("--seed", "train tune compare play"),
        ("--out", "train tune compare fit play export import"),
    ],
)
def test_a_command_has_the_flag_of_each_idea_that_it_has(flag, commands):
    assert [command for command in commands.split() if flag not in FLAGS[command]] == []


def test_a_flag_means_one_thing():
    meanings = defaultdict(set)
    for flags in FLAGS.values():
        for flag, option in flags.items():
            meanings[flag].add((option.help, option.metavar) if flag.startswith("--") else None)
    # Each of these says what it writes, or what it times.
    assert {flag for flag, found in meanings.items() if len(found) > 1} == {"--out", "--seconds"}


def test_compare_takes_a_mode_and_keeps_to_its_threads(tmp_path, monkeypatch):
    workers, make = set(), Processor.__init__

    def watched(self, *arguments, **keywords):
        make(self, *arguments, **keywords)
        workers.add(self.workers)

    monkeypatch.setattr(Processor, "__init__", watched)
    flags = "--algo ars --seeds 1 --steps 1 --no-robustness --mode position --threads 1"
    command = ["compare", str(write_task(tmp_path / "puck")), "--out", str(tmp_path / "out"), *flags.split()]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    controllers = json.loads((tmp_path / "out" / "summary.json").read_text())["controllers"]
    assert (controllers["pid"]["control_mode"], controllers["ars"]["control_mode"]) == ("position", "position")
    assert workers == {1}


def test_two_modes_are_refused(tmp_path):
    command = ["train", "Pendulum", "--out", str(tmp_path), "--mode", "effort", "--set", "control_mode=position"]
    assert "disagree" in CliRunner().invoke(app, command).output


def test_a_wrong_name_in_a_flag_blames_no_line_of_code(tmp_path):
    result = CliRunner().invoke(app, ["train", "Pendulum", "--require", "roughnes=1", "--out", str(tmp_path)])
    assert result.output.strip() == "Error: There is no requirement 'roughnes'; did you mean 'roughness'?"
