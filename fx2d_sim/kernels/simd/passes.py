"""A short way through numba from a kernel's bytecode to LLVM IR.

Kernels hold no reference counts, closures or exceptions, so they need no analysis of lifetimes, and a call needs no
check of its status. This takes numba's internals: see its pin in pyproject.toml.
"""

from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler import Compiler, compile_result
from numba.core.funcdesc import PythonFunctionDescriptor
from numba.core.interpreter import Interpreter, peep_hole_list_to_tuple
from numba.core.ir_utils import build_definitions
from numba.core.lowering import Lower
from numba.core.rewrites.static_binop import DetectStaticBinops
from numba.core.rewrites.static_getitem import RewriteConstGetitems
from numba.core.ssa import reconstruct_ssa
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import PreLowerStripPhis, type_inference_stage
from numba.core.typing import signature

from fx2d_sim.kernels.simd.linking import Entry, Unlinked


class _Interpreter(Interpreter):
    def post_process(self, peepholes: Any, code: ir.FunctionIR) -> ir.FunctionIR:
        return peep_hole_list_to_tuple(code)  # the others are for `with`, `try`, dicts and keywords


class _Lower(Lower):
    def lower_assign(self, kind: Any, assignment: Any) -> Any:
        if isinstance(kind, types.Dispatcher | types.Function):  # a call goes by its type alone
            return self.context.get_dummy_value()
        return super().lower_assign(kind, assignment)

    def alloca_lltype(self, name: str, kind: Any, datamodel: Any = None) -> Any:
        return cgutils.alloca_once(self.builder, kind, name=name)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def _lower_call_normal(self, function: Any, call: Any, types_: Any) -> Any:
        callee = function.dispatcher.overloads[types_.args] if isinstance(function, types.Dispatcher) else None
        if callee is None or not isinstance(callee.library, Unlinked):
            return super()._lower_call_normal(function, call, types_)
        self.library.add_linking_library(callee.library)
        declared = self.context.declare_function(self.module, callee.fndesc)
        result = cgutils.alloca_once(self.builder, declared.args[0].type.pointee)
        arguments = self.fold_call_args(function, types_, call.args, call.vararg, call.kws)
        packed = self.context.get_arg_packer(types_.args).as_arguments(self.builder, arguments)
        self.builder.call(declared, [result, llvm.Constant(declared.args[1].type, None), *packed])
        return self.context.get_returned_value(self.builder, types_.return_type, self.builder.load(result))


class KernelPipeline(Compiler):
    def _translated(self) -> ir.FunctionIR:
        state = self.state
        state.func_ir = code = _Interpreter(state.func_id).interpret(state.bc)
        for rewrite in RewriteConstGetitems(state), DetectStaticBinops(state):
            for label, block in code.blocks.items():
                if rewrite.match(code, block, None, None):
                    code.blocks[label] = rewrite.apply()
        code = reconstruct_ssa(code)
        code._definitions = build_definitions(code.blocks)
        return code

    def _compile_core(self) -> Any:
        state, context = self.state, self.state.targetctx
        library = Unlinked(context.codegen(), state.func_id.func_qualname, bool(state.flags.forceinline))
        with ConfigStack().enter(state.flags.copy()), context.push_code_library(library):
            code = self._translated()
            kinds, returns, calls, _ = type_inference_stage(state.typingctx, context, code, state.args, None)
            code = PreLowerStripPhis()._strip_phi_nodes(code)
            described = PythonFunctionDescriptor.from_specialized_function(
                code, kinds, returns, calls, context.mangler, inline=False, noalias=False, abi_tags=()
            )
            _Lower(context, library, described, code).lower()
        described.typemap = described.calltypes = None  # they would keep all the IR alive
        key = library.__sizeof__  # numba knows an overload by a built-in function, and never calls a kernel's
        context.insert_user_function(key, described, [library])
        return compile_result(
            typing_context=state.typingctx,
            target_context=context,
            entry_point=key,
            library=library,
            signature=signature(returns, *state.args),
            objectmode=False,
            lifted=(),
            fndesc=described,
        )


class EntryPipeline(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = Entry(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
