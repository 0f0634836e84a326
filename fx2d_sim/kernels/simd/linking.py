"""From the kernels' LLVM IR to machine code.

numba optimises every function together with all that it calls, and generates code for each, so a deep solver is
compiled many times over. Here an inlined kernel stays IR, and each stage becomes one object file. A second thread
builds those while numba goes on to the next stage.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from graphlib import TopologicalSorter
from typing import Any

from llvmlite.binding import ObjectFileRef, parse_assembly
from llvmlite.ir import Module
from numba.core.codegen import CodeLibrary, JITCodeLibrary
from numba.core.registry import cpu_target

SWITCH_INTERVAL = 1e-4
"""s: how long the second thread waits for the GIL after each of its many calls to LLVM."""

_builders: list[ThreadPoolExecutor] = []


@cache
def target() -> tuple[str, str, str]:
    """The platform, the processor's name and its features."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


def _reached(start: Any, through_stages: bool) -> list[Any]:
    """All that `start` calls. Callers come first, since the linker takes only what is asked for."""
    calls, waiting = {}, [start]
    for library in waiting:
        if library not in calls:
            called = library._linking_libraries if library is start or isinstance(library, Unlinked) else []
            calls[library] = [each for each in called if through_stages or not _is_stage(each)]
            waiting += calls[library]
    return [*TopologicalSorter(calls).static_order()][-2::-1]


def _is_stage(library: Any) -> bool:
    return isinstance(library, Unlinked) and not library.inlined


def _link(module: Any, libraries: list[Any]) -> Any:
    for library in libraries:
        module.link_in(library.parsed if isinstance(library, Unlinked) else library._get_module_for_linking(), True)
    return module


def _optimise(module: Any) -> None:
    """numba's first round of optimising only serves reference counts."""
    manager, builder = cpu_target.target_context.codegen()._module_pass_manager()
    manager.run(module, builder)


class Unlinked(JITCodeLibrary):
    """One kernel or stage. Making it calls no LLVM, whose lock the other thread may hold."""

    def __init__(self, codegen: Any, name: str, inlined: bool) -> None:
        CodeLibrary.__init__(self, codegen, name)
        self.inlined = inlined
        self._linking_libraries: list[Any] = []

    def create_ir_module(self, name: str) -> Module:
        module = Module(name)
        module.triple, module.data_layout = target()[0], self._codegen._data_layout
        return module

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                # Several objects may bring the same function along.
                function.linkage = "linkonce_odr" if self.inlined else "weak_odr"
                function.attributes.add("alwaysinline" if self.inlined else "noinline")
        self._text, self._finalized = str(module), True
        if _builders and not self.inlined:
            _builders[-1].submit(lambda: self.object_file)

    @cached_property
    def parsed(self) -> Any:
        return parse_assembly(self._text)

    @cached_property
    def object_file(self) -> bytes:
        _optimise(module := _link(parse_assembly(self._text), _reached(self, through_stages=False)))
        return bytes(self._codegen._tm.emit_object(module))

    def _get_module_for_linking(self) -> Any:
        """For a caller that numba compiles in its own way."""
        return _link(self.parsed.clone(), _reached(self, through_stages=True))


class Entry(JITCodeLibrary):
    """An entry point with the kernels that it inlines. `stages` are the object files that it calls."""

    def finalize(self) -> None:
        _optimise(_link(self._final_module, _reached(self, through_stages=False)))
        self.stages = [each.object_file for each in _reached(self, through_stages=True) if _is_stage(each)]
        load_objects(self.stages)
        self._finalize_final_module()


@cache
def _load_object(code: bytes) -> None:
    cpu_target.target_context.codegen()._engine._ee.add_object_file(ObjectFileRef.from_data(code))


def load_objects(objects: list[bytes]) -> None:
    """Callees first, so that Ctrl-C leaves no call unresolved, which would abort the process at the next link."""
    for code in reversed(objects):
        _load_object(code)


@contextmanager
def building_ahead() -> Iterator[None]:
    """Build each stage on another thread as soon as its IR is there. What that has not reached is built on demand."""
    _builders.append(ThreadPoolExecutor(1, "fx2d-compile"))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(min(interval, SWITCH_INTERVAL))
    try:
        yield
    finally:
        _builders.pop().shutdown(cancel_futures=True)
        sys.setswitchinterval(interval)
