"""Run folder/controller.h on emulated processors, for one episode's observations shaped [steps, elements]."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

HERE = Path(__file__).parent
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
CORTEX_M4 = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
QEMU = ["qemu-system-arm", "-M", "mps2-an386", "-nodefaults", "-display", "none", "-semihosting", "-icount", "shift=7"]
UNO, MEGA = "atmega328p", "atmega2560"
UNO_FLASH, UNO_RAM, UNO_HERTZ = 32_256, 2_048, 16e6
"""The bootloader takes 512 bytes of the flash."""
PATIENCE = 120
"""Seconds, after which firmware has hung."""


class Replay(NamedTuple):
    commands: np.ndarray
    counts: np.ndarray
    """For each step, with the call: cycles on an AVR, and instructions on a Cortex-M4."""
    flash: int
    """Bytes of the whole firmware, with the math library."""
    ram: int | None = None
    """Bytes of variables and of the deepest stack, on an AVR."""


def run_avr(folder, observations, processor=UNO):
    """It is built with -Os, as the Arduino IDE does."""
    if not (folder / "avr_host").exists():
        _run(folder, "gcc", "-O2", HERE / "avr_host.c", "-o", "avr_host", "-lsimavr")
    flash, variables = _build(folder, ["avr-gcc", f"-mmcu={processor}", "-Os"], "avr.c")
    commands, counts, printed = _replay(folder, observations, "./avr_host", processor, "firmware", "input", "output")
    return Replay(commands, counts, flash, variables + int(printed.split()[-1]))


def run_cortex_m4(folder, observations):
    flash, _ = _build(folder, [*CORTEX_M4, "-O2", "-nostartfiles", "-Wl,--section-start=.vectors=0"], "cortex_m4.c")
    return Replay(*_replay(folder, observations, *QEMU, "-kernel", "firmware")[:2], flash)


def _build(folder, compiler, board):
    _run(folder, *compiler, "-std=gnu99", *WARNINGS, "-I.", HERE / "replay.c", HERE / board, "-o", "firmware", "-lm")
    text, data, zeroed = map(int, _run(folder, compiler[0].replace("gcc", "size"), "firmware").split()[6:9])
    return text + data, data + zeroed


def _replay(folder, observations, *emulator):
    observations.astype("<f4").tofile(folder / "input")
    printed = _run(folder, *emulator)
    rows = np.fromfile(folder / "output", "<f4").reshape(len(observations), -1)
    return rows[:, 1:], rows.view("<u4")[:, 0].astype(int), printed


def _finds(compiler, library):
    return shutil.which(compiler[0]) and _run(HERE, *compiler, f"-print-file-name={library}").startswith("/")


def _run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


needs_avr = pytest.mark.skipif(
    not (_finds(["gcc"], "libsimavr.so") and _finds(["avr-gcc"], "libc.a")),
    reason="needs Debian's gcc, gcc-avr, avr-libc and libsimavr-dev",
)
needs_cortex_m4 = pytest.mark.skipif(
    not (shutil.which(QEMU[0]) and _finds(CORTEX_M4, "libm.a")),
    reason="needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm",
)
BOARDS = [pytest.param(run_avr, marks=needs_avr), pytest.param(run_cortex_m4, marks=needs_cortex_m4)]
