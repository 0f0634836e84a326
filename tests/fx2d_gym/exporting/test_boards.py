"""The header on emulated processors. benchmarks/export.py has the cycles."""

from itertools import pairwise

import numpy as np
import pytest
from boards import BOARDS, MEGA, UNO_FLASH, UNO_RAM, needs_avr, needs_cortex_m4, run_avr, run_cortex_m4
from exported import simulate
from puck import Puck

import fx2d_gym
from fx2d_gym import Network


def network(*sizes, **keywords):
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(n, m)) / m**0.5, rng.normal(size=n) / 4) for m, n in pairwise(sizes)]
    return Network(layers, squash="tanh", **keywords)


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize(("task", "side"), [("Segway", "pid"), ("Arm", "pid"), ("CartPole", "agent")])
def test_a_board_gives_the_simulators_commands(tmp_path, board, task, side):
    fx2d_gym.export(task, side, tmp_path / "controller.h")
    ours = simulate(task, side)
    assert ours.error(board(tmp_path, ours.seen[0, :40]).commands) < 1e-4


@needs_avr
@pytest.mark.parametrize("activation", ["tanh", "elu"])
def test_an_agent_with_two_layers_of_64_fits_an_uno(tmp_path, activation):
    agent, seen = network(3, 64, 64, 1, activation=activation), np.random.default_rng(0).normal(size=(3, 3))
    fx2d_gym.export(Puck, agent, tmp_path / "controller.h")
    replay = run_avr(tmp_path, seen)
    assert 4 * 64 * 64 < replay.flash <= UNO_FLASH and 4 * 64 < replay.ram < UNO_RAM
    np.testing.assert_allclose(replay.commands / 100, agent.predict(seen)[0], atol=1e-5)


@needs_avr
def test_weights_past_64_kb_of_flash_are_read_from_there(tmp_path):
    agent, seen = network(3, 88, 88, 88, 88, 1), np.random.default_rng(0).normal(size=(2, 3))
    fx2d_gym.export(Puck, agent, tmp_path / "controller.h")
    replay = run_avr(tmp_path, seen, MEGA)
    assert replay.flash > 90_000
    np.testing.assert_allclose(replay.commands / 100, agent.predict(seen)[0], atol=1e-5)


@needs_avr
def test_a_step_whose_arrays_exceed_the_ram_does_not_compile(tmp_path):
    fx2d_gym.export(Puck, network(3, 600, 1), tmp_path / "controller.h")
    with pytest.raises(AssertionError, match=r"fx2d_step needs more than 2,4\d\d bytes of RAM"):
        run_avr(tmp_path, np.zeros((1, 3)))
    assert run_avr(tmp_path, np.zeros((1, 3)), MEGA).ram > UNO_RAM


KNOWN = """#define FX2D_OBSERVATIONS 1
#define FX2D_COMMANDS 1
typedef int fx2d_memory;
#define fx2d_reset(memory) (void)(memory)
#define fx2d_step(memory, observation, command) __asm__ volatile(".rept %d\\n%s\\n.endr")
"""


@pytest.mark.parametrize(
    ("board", "instruction", "each"),
    [
        pytest.param(run_avr, "lpm", 3, marks=needs_avr),  # cycles, by the AVR's instruction set manual
        pytest.param(run_cortex_m4, "udiv r0, r0, r0", 1, marks=needs_cortex_m4),
    ],
)
def test_the_counts_are_cycles_on_an_avr_and_instructions_on_a_cortex_m4(tmp_path, board, instruction, each):
    counts = []
    for repeats in 1, 1001:
        (tmp_path / "controller.h").write_text(KNOWN % (repeats, instruction))
        counts.append(board(tmp_path, np.zeros((3, 1))).counts)
    assert (counts[1] - counts[0]).tolist() == [1000 * each] * 3
