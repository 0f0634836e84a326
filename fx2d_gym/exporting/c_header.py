"""A controller as one C99 header, with no heap and no arithmetic in double precision."""

import textwrap
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.exporting.c_text import comment, macro_names
from fx2d_gym.exporting.controller import Controller, Signal
from fx2d_gym.exporting.operations import Primitive, spell
from fx2d_gym.exporting.vectors import (
    COMMAND,
    MEMORY,
    NEXT_MEMORY,
    OBSERVATION,
    Instruction,
    Operand,
    Span,
    VectorProgram,
)
from fx2d_sim.kernels.vm.operations import Op

WIDTH = 116
_ARGUMENTS = {OBSERVATION: OBSERVATION, COMMAND: COMMAND, MEMORY: "memory->values", NEXT_MEMORY: "memory->values"}
_HEADER = """\
/* A controller for {task}, made by fx2d export. It is C99, uses no heap, and needs the math library (-lm).
 *
 * Call {name}_reset before each run. Then call {name}_step every {NAME}_DT seconds with the present observation,
 * and apply the command at once, unless it is NaN. If a value that it reads is not finite, every command is NaN and
 * the memory stays as it was. A NaN that arises within the step is not remembered either.
 *
 * Memory: {memory:,} bytes in {name}_memory, {constants:,} of constant tables, {stack:,} of local variables.
{notes} */
#ifndef {NAME}_CHECKSUM
#define {NAME}_CHECKSUM 0x{checksum}UL

#include <math.h>

#define {NAME}_OBSERVATIONS {observation_count}
#define {NAME}_COMMANDS {command_count}
#define {NAME}_DT {dt}

/* Where each value lies in the observation. */
{observations}

/* Where each value lies in the command. */
{commands}

/* The tag keeps a C++ linker from taking another controller's memory for this one's. */
typedef struct {name}_memory_{checksum} {{
    float values[{slots}];
}} {name}_memory;

/* An AVR would copy the tables to its RAM, and past 64 KB of flash it needs longer addresses. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define {NAME}_IN_FLASH PROGMEM
#if defined(RAMSTART) && RAMEND - RAMSTART < {least_ram}
#error "{name}_step needs more than {least_ram:,} bytes of RAM, and its stack would overrun this processor's"
#endif
#else
#define {NAME}_IN_FLASH
#endif
#if defined(__AVR_HAVE_ELPM__)
#define {NAME}_READ(table, i) pgm_read_float_far(pgm_get_far_address(table) + sizeof(float) * (unsigned)(i))
#elif defined(__AVR__)
#define {NAME}_READ(table, i) pgm_read_float(&(table)[i])
#else
#define {NAME}_READ(table, i) (table)[i]
#endif
{functions}
static inline void {name}_reset({name}_memory *memory) {{
    for (int i = 0; i < {slots}; i++) memory->values[i] = 0.0f;
}}

static inline void {name}_step({name}_memory *memory, const float *observation, float *command) {{
{body}
}}

#elif {NAME}_CHECKSUM != 0x{checksum}UL
#error "Two controllers are named {name}. Give each its own name, with fx2d export --name"
#endif
"""


def c_header(controller: Controller, name: str) -> str:
    step, slots = _Step(controller.program, name), max(controller.program.sizes[MEMORY], 1)
    parts = {
        "name": name,
        "NAME": name.upper(),
        "task": comment(controller.task),
        "memory": 4 * slots,
        "constants": 4 * step.constants,
        "stack": 4 * (step.scalars + step.elements),
        "least_ram": 4 * (step.elements + slots + len(controller.observations) + len(controller.commands)),
        "notes": "".join(f" * {comment(line)}".rstrip() + "\n" for line in ["", *controller.notes] if controller.notes),
        "observation_count": len(controller.observations),
        "command_count": len(controller.commands),
        "dt": _number(controller.dt),
        "observations": _indices(f"{name.upper()}_OBSERVATION_", controller.observations),
        "commands": _indices(f"{name.upper()}_COMMAND_", controller.commands),
        "slots": slots,
        "functions": "".join(step.functions.values()),
        "body": textwrap.indent("\n".join(step.lines), "    "),
    }
    return _HEADER.format(**parts, checksum=f"{zlib.crc32(_HEADER.format(**parts, checksum='').encode()):08x}")


def _indices(prefix: str, signals: Sequence[Signal]) -> str:
    names, lines = [prefix + name for name in macro_names([signal.name for signal in signals])], []
    for index, (name, signal) in enumerate(zip(names, signals, strict=True)):
        facts = [signal.name, signal.range and "from {:.7g} to {:.7g}".format(*signal.range), signal.unit]
        text = comment(", ".join(filter(None, facts))) + ("" if signal.used else "; not read")
        lines.append(f"#define {name:{max(map(len, names))}} {index:<3} /* {text} */")
    return "\n".join(lines)


def _number(value: float) -> str:
    """The shortest text that gives this float32."""
    text = str(np.float32(value))
    return {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}.get(text, f"{text}f")


class _Step:
    """The body of the step, and the functions that it calls."""

    def __init__(self, program: VectorProgram, name: str) -> None:
        self._name = name
        self.functions: dict[Op, str] = {}
        self.constants = self.scalars = self.elements = 0
        """The floats in tables, in local variables that may live in registers, and in local arrays."""
        self._sizes, self._arrays, self._tables = program.sizes, dict(_ARGUMENTS), 0
        self._last_use = {
            operand.array: each.result
            for each in program.instructions
            for operand in each.operands
            if isinstance(operand, Span)
        }
        self.lines = [f"(void){each};" for each in (MEMORY, OBSERVATION) if each not in self._last_use]
        for each in program.instructions:
            {None: self._join, Op.DOT_SHARED: self._product}.get(each.op, self._elementwise)(each)

    def _elementwise(self, instruction: Instruction) -> None:
        name, size, op, operands = instruction
        assert op is not None
        value = self._call(op, [self._element(operand, "i") for operand in operands])
        if size == 1:
            self.scalars += 1
            self.lines.append(f"const float {name} = {value};")
            return
        if spent := next(self._spent(instruction), None):
            self._arrays[name] = spent
        else:
            self._declare(name)
        self.lines.append(f"for (int i = 0; i < {size}; i++) {self._arrays[name]}[i] = {value};")

    def _product(self, instruction: Instruction) -> None:
        """Fused and in the VM's order, which gives its bits."""
        name, size, _, (matrix, vector) = instruction
        assert isinstance(vector, Span) and not isinstance(matrix, Span)
        weight, element = self._from_table(matrix, f"{vector.length} * i + j"), self._element(vector, "j")
        self._declare(name)
        self.lines += [
            f"for (int i = 0; i < {size}; i++) {{",
            "    float sum = 0.0f;",
            f"    for (int j = 0; j < {vector.length}; j++) sum = fmaf({weight}, {element}, sum);",
            f"    {name}[i] = sum;",
            "}",
        ]

    def _join(self, instruction: Instruction) -> None:
        if instruction.result not in _ARGUMENTS:
            self._declare(instruction.result)
        array, start = self._arrays[instruction.result], 0
        for piece in instruction.operands:
            length, value = piece.length if isinstance(piece, Span) else len(piece), self._element(piece, "i")
            target = _indexed(array, start, length, "i")
            self.lines.append(f"for (int i = 0; i < {length}; i++) " * (length > 1) + f"{target} = {value};")
            start += length

    def _spent(self, instruction: Instruction) -> Iterator[str]:
        """The local arrays that the result may overwrite, element by element, since nothing reads them again."""
        spans = [operand for operand in instruction.operands if isinstance(operand, Span)]
        for array in dict.fromkeys(span.array for span in spans if span.array not in _ARGUMENTS):
            whole = all(span == (array, 0, instruction.size) for span in spans if span.array == array)
            if whole and self._last_use[array] == instruction.result:
                yield self._arrays[array]

    def _declare(self, name: str) -> None:
        self._arrays[name] = name
        self.elements += self._sizes[name]
        self.lines.append(f"float {name}[{self._sizes[name]}];")

    def _element(self, operand: Operand, index: str) -> str:
        if not isinstance(operand, Span):
            return _number(operand[0]) if len(np.unique(operand)) == 1 else self._from_table(operand, index)
        if operand.array not in self._arrays:
            return operand.array
        return _indexed(self._arrays[operand.array], operand.start, operand.length, index)

    def _from_table(self, values: NDArray[np.float32], index: str) -> str:
        """Declare a table, and give the expression that reads it."""
        name, self._tables = f"k{self._tables}", self._tables + 1
        self.constants += values.size
        macro, text = self._name.upper(), ", ".join(map(_number, values.ravel().tolist()))
        line = f"static const float {name}[{values.size}] {macro}_IN_FLASH = {{{text}}};"
        self.lines += textwrap.wrap(line, WIDTH, subsequent_indent="    ", break_on_hyphens=False)
        return f"{macro}_READ({name}, {index})"

    def _call(self, op: Op, operands: list[str]) -> str:
        """An operation that takes more than one plain expression becomes a function."""
        arguments, steps = list("abc"[: len(operands)]), []

        def emit(primitive: Primitive, names: list[str]) -> str:
            steps.append((primitive.c, names))
            return f"t{len(steps) - 1}"

        spell(op, arguments, _number, emit)
        *earlier, last = (form.format(*names) for form, names in steps)
        if not earlier and "?" not in last:
            return steps[0][0].format(*operands)
        name = f"{self._name}_{op.name.lower()}"
        body = [f"const float t{i} = {step};" for i, step in enumerate(earlier)]
        signature = f"static inline float {name}({', '.join(f'float {each}' for each in arguments)})"
        self.functions[op] = "\n    ".join([f"\n{signature} {{", *body, f"return {last};\n}}\n"])
        return f"{name}({', '.join(operands)})"


def _indexed(array: str, start: int, length: int, index: str) -> str:
    return f"{array}[{start if length == 1 else f'{start} + {index}' if start else index}]"
