"""Named views of flat memory, so that a kernel says `w.bodies[i].vx` and never counts slots.

A `Record` class lists fields. `Lanes` and `Triple` fields live in float32 memory, where slot s
of a block of worlds is `stride` consecutive floats; `int` fields live in int32 memory that the
block shares. A `Sections` class lists tables of records and the memory that each lies in. The
model's first integers give every table's offset and length, so a new scene compiles nothing.
"""

import operator
from collections.abc import Callable
from enum import IntEnum, IntFlag, auto
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar, cast, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global, signature
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from fx2d_sim.kernels.simd.compiling import INLINED, Function, stage
from fx2d_sim.kernels.simd.lanes import Lanes, LanesType, Triple, is_gpu, spread, store_as, widen

Row = TypeVar("Row")
FLOAT, INT32, INDEX = ir.FloatType(), ir.IntType(32), ir.IntType(64)
GLOBAL_SPACE = 1


class Memory(IntEnum):
    STATE = 0
    """Floats that belong to each world."""
    SCRATCH = 1
    """Floats that mean nothing between steps."""
    MODEL = 2
    """Integers that all worlds share and no kernel writes."""
    LISTS = 3
    """Integers that mean nothing between steps."""


class Changes(IntFlag):
    """What a step does to a field of the state. A field with neither flag is a parameter, or follows from others."""

    SAVED = auto()
    """A try at a step changes it and reads it, so it is in the checkpoint."""
    FORGOTTEN = auto()
    """It holds something of the past, so a reset clears it."""


class Record:
    """A field's value in its class, if it has one, is its `Changes`."""

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        formats = {Lanes: "f4", Triple: "3f4", int: "i4"}
        cls.dtype = np.dtype([(name, formats[kind]) for name, kind in cls.__annotations__.items()])

    @classmethod
    @cache
    def slots_with(cls, flag: Changes) -> NDArray[np.intp]:
        """Counted from the start of a row."""
        marked = [flag in getattr(cls, name, Changes(0)) for name in cls.__annotations__]
        return np.flatnonzero(np.repeat(marked, [cls.dtype[name].itemsize // 4 for name in cls.__annotations__]))


class Table(Generic[Row]):
    """How kernels see a section. Its rows are records, or bare `Lanes` or `int`."""

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: int) -> Row:
        raise NotImplementedError

    def __setitem__(self, index: int, value: Row) -> None:
        raise NotImplementedError


class Section:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def __set_name__(self, owner: type["Sections"], name: str) -> None:
        (row,) = get_args(owner.__annotations__[name])
        self.dtype: np.dtype[Any] = {Lanes: np.dtype("f4"), int: np.dtype("i4")}.get(row) or row.dtype
        self.record: type[Record] | None = row if self.dtype.names else None
        self.row_slots = self.dtype.itemsize // 4
        self.label = row.__name__ if self.dtype.names else "number"
        self.header = 2 * len(owner.sections)
        owner.sections = {**owner.sections, name: self}


def section(memory: Memory) -> Any:
    return Section(memory)


class Sections:
    sections: ClassVar[dict[str, Section]] = {}


class WorldType(types.Type):
    """Pointers to the four memories. A GPU's threads interleave their lists too, `list_stride` of them together."""

    def __init__(self, layout: type[Sections], width: int, stride: int, list_stride: int = 1) -> None:
        self.layout, self.width, self.stride, self.list_stride = layout, width, stride, list_stride
        super().__init__(f"{layout.__name__}({width}/{stride}/{list_stride})")


class _View(types.Type):
    def __init__(self, dtype: np.dtype[Any], memory: Memory, width: int, stride: int, label: str) -> None:
        self.floats = memory in (Memory.STATE, Memory.SCRATCH)
        self.row_dtype, self.memory, self.width, self.label = dtype, memory, width, label
        self.stride = stride
        self.pointer = (FLOAT if self.floats else INT32).as_pointer()
        super().__init__(f"{type(self).__name__}({label},{width}/{stride})")

    def value_type(self, dtype: np.dtype[Any]) -> Any:
        if dtype.names:
            return RecordType(dtype, self.memory, self.width, self.stride, self.label)
        number = LanesType(self.width) if self.floats else types.intp
        return types.UniTuple(number, 3) if dtype.shape else number


class RecordType(_View):
    """A pointer to one row."""


class TableType(_View):
    """A pointer to the first row, and the number of rows."""


store_as(RecordType, lambda kind: kind.pointer)
store_as(TableType, lambda kind: ir.LiteralStructType([kind.pointer, INDEX]))


@register_model(WorldType)
class _WorldModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        pointers = [FLOAT.as_pointer()] * 2 + [INT32.as_pointer()] * 2
        super().__init__(manager, kind, ir.LiteralStructType(pointers))


def _shift(builder: ir.IRBuilder, view: _View, pointer: ir.Value, slots: int) -> ir.Value:
    return builder.gep(pointer, [INDEX(slots * view.stride)], inbounds=True) if slots else pointer


def _advance(builder: ir.IRBuilder, view: _View, pointer: ir.Value, count: ir.Value, slots: int) -> ir.Value:
    """By a `count` of `slots` that is not known until the kernel runs."""
    step = slots * view.stride
    return builder.gep(pointer, [builder.mul(count, INDEX(step)) if step > 1 else count], inbounds=True)


def in_global(builder: ir.IRBuilder, pointer: ir.Value) -> ir.Value:
    """On a GPU, say that the pointer is to global memory. Otherwise each access has to look up its kind."""
    return builder.addrspacecast(pointer, pointer.type.pointee.as_pointer(GLOBAL_SPACE)) if is_gpu(builder) else pointer


def _load_integer(builder: ir.IRBuilder, pointer: ir.Value, constant: bool) -> ir.Value:
    value = builder.load(in_global(builder, pointer))
    if constant:  # lets LLVM keep it in a register across stores to the state
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return builder.sext(value, INDEX)


def _load(context: Any, builder: ir.IRBuilder, view: _View, pointer: ir.Value, kind: Any) -> ir.Value:
    if isinstance(kind, RecordType):
        return pointer
    if isinstance(kind, types.UniTuple):
        items = [_load(context, builder, view, _shift(builder, view, pointer, i), kind.dtype) for i in range(3)]
        return context.make_tuple(builder, kind, items)
    if view.floats:
        return builder.load(
            in_global(builder, builder.bitcast(pointer, widen(FLOAT, view.width).as_pointer())), align=4
        )
    return _load_integer(builder, pointer, view.memory is Memory.MODEL)


def _store(context: Any, builder: ir.IRBuilder, view: _View, pointer: ir.Value, value: ir.Value, kind: Any) -> None:
    if isinstance(kind, RecordType):
        number = view.value_type(np.dtype("f4"))
        for slot in range(kind.row_dtype.itemsize // 4):
            item = _load(context, builder, kind, _shift(builder, kind, value, slot), number)
            _store(context, builder, view, _shift(builder, view, pointer, slot), item, number)
    elif isinstance(kind, types.BaseTuple):
        for i, item in enumerate(cgutils.unpack_tuple(builder, value, 3)):
            _store(context, builder, view, _shift(builder, view, pointer, i), item, kind[i])
    elif view.floats:
        address = in_global(builder, builder.bitcast(pointer, widen(FLOAT, view.width).as_pointer()))
        builder.store(spread(context, builder, value, kind, view.width), address, align=4)
    else:
        builder.store(context.cast(builder, value, kind, types.int32), in_global(builder, pointer))


def _table_type(world: WorldType, name: str) -> TableType:
    described = world.layout.sections[name]
    # Tables of one record share a type, so that a kernel that serves several of them is compiled once.
    memory = Memory.STATE if described.memory is Memory.SCRATCH else described.memory
    stride = {Memory.MODEL: 1, Memory.LISTS: world.list_stride}.get(memory, world.stride)
    return TableType(described.dtype, memory, world.width, stride, f"{described.label} in {memory.name}")


@infer_getattr
class _WorldAttributes(AttributeTemplate):
    key = WorldType

    def generic_resolve(self, world: WorldType, name: str) -> Any:
        return _table_type(world, name) if name in world.layout.sections else None


@lower_getattr_generic(WorldType)
def _get_table(context: Any, builder: ir.IRBuilder, world: WorldType, value: ir.Value, name: str) -> ir.Value:
    table, model = _table_type(world, name), builder.extract_value(value, int(Memory.MODEL))
    header, memory = world.layout.sections[name].header, world.layout.sections[name].memory
    offset, count = (_load_integer(builder, builder.gep(model, [INDEX(header + i)]), True) for i in (0, 1))
    first = _advance(builder, table, builder.extract_value(value, int(memory)), offset, 1)
    return cgutils.make_anonymous_struct(builder, [first, count])


@infer_getattr
class _RecordAttributes(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return record.value_type(record.row_dtype[name]) if name in (record.row_dtype.names or ()) else None


def field_slot(dtype: np.dtype[Any], name: str) -> int:
    """Where a field lies in its record."""
    return int(cast(Any, dtype.fields)[name][1]) // 4


@lower_getattr_generic(RecordType)
def _get_field(context: Any, builder: ir.IRBuilder, record: RecordType, value: ir.Value, name: str) -> ir.Value:
    pointer = _shift(builder, record, value, field_slot(record.row_dtype, name))
    return _load(context, builder, record, pointer, record.value_type(record.row_dtype[name]))


@lower_setattr_generic(RecordType)
def _set_field(context: Any, builder: ir.IRBuilder, sig: Any, args: Any, name: str) -> None:
    record = sig.args[0]
    pointer = _shift(builder, record, args[0], field_slot(record.row_dtype, name))
    _store(context, builder, record, pointer, args[1], sig.args[1])


def _type_table_call(function: Any, typer: Callable[..., Any]) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            return typer(*args) if isinstance(args[0], TableType) else None


_type_table_call(len, lambda table: signature(types.intp, table))
_type_table_call(operator.getitem, lambda table, _: signature(table.value_type(table.row_dtype), table, types.intp))
_type_table_call(operator.setitem, lambda table, _, value: signature(types.none, table, types.intp, value))


def _row(builder: ir.IRBuilder, table: TableType, value: ir.Value, index: ir.Value) -> ir.Value:
    return _advance(builder, table, builder.extract_value(value, 0), index, table.row_dtype.itemsize // 4)


@lower_builtin(len, TableType)
def _length(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    return builder.extract_value(args[0], 1)


@lower_builtin(operator.getitem, TableType, types.Integer)
def _get_row(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    return _load(context, builder, sig.args[0], _row(builder, sig.args[0], *args), sig.return_type)


@lower_builtin(operator.setitem, TableType, types.Integer, types.Any)
def _set_row(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    _store(context, builder, sig.args[0], _row(builder, sig.args[0], *args[:2]), args[2], sig.args[2])
    return context.get_dummy_value()


@intrinsic
def _gather(typing_context: Any, table: Any, rows: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        count, result = builder.extract_value(args[0], 1), args[1]
        last = spread(context, builder, builder.sub(count, INDEX(1)), types.intp, rows.width)
        for symbol, bound in (">", spread(context, builder, FLOAT(0), types.float32, rows.width)), ("<", last):
            result = builder.select(builder.fcmp_ordered(symbol, result, bound), result, bound)
        whole = builder.fptosi(result, widen(INT32, rows.width))
        for lane in range(rows.width):
            row = whole if rows.width == 1 else builder.extract_element(whole, INT32(lane))
            pointer = _row(builder, table, args[0], builder.zext(row, INDEX))
            value = builder.load(in_global(builder, builder.gep(pointer, [INDEX(lane)])))
            result = value if rows.width == 1 else builder.insert_element(result, value, INT32(lane))
        return result

    return rows(table, rows), emit


gather: Callable[[Table[Lanes], Lanes], Lanes] = _gather
"""Read a different row in each world. Rows outside the table, and NaN, read its nearest end."""


def scalar_only(function: Function) -> Function:
    """Mark a stage `(w, number) -> bool` that only models of one lane use. Wider ones do not compile it."""

    inner = stage(function)

    def choose(w: Any, number: Any) -> Any:
        return (lambda w, number: inner(w, number)) if w.width == 1 else (lambda w, number: False)

    overload(function, jit_options=INLINED, strict=False)(choose)
    return function


def viewer(layout: type[Sections]) -> Any:
    """Make `view(state, scratch, model, lists)`, which shows kernels four contiguous arrays as one world."""

    @intrinsic
    def view(typing_context: Any, state: Any, scratch: Any, model: Any, lists: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
            arrays = zip(sig.args, args, strict=True)
            pointers = [context.make_array(kind)(context, builder, array).data for kind, array in arrays]
            return cgutils.make_anonymous_struct(builder, pointers)

        return WorldType(layout, 1, 1)(state, scratch, model, lists), emit

    return view
