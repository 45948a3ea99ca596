"""Runs a function of arrays as one kernel.

Every call runs the function, on stand-ins for its arrays that note the operations. So its numbers,
its branches and the variables that it reads are always those of this call. The notes then pick
the kernel, which is compiled when they are new.
"""

from __future__ import annotations

import dataclasses
import functools
import math
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

from ._arithmetic import OPERATIONS, conversion
from ._array import Array, module
from ._dtypes import DType, name_of
from ._errors import CompileError, InvalidArgumentError
from ._graph_updates import resources_in
from ._host import some_axes
from ._methods import NumPyMethods
from ._native import broadcast_shapes, configure
from ._operation import Deferred, Number, Operation, Term, check_storable, inputs_for, term_of

if TYPE_CHECKING:
    from ._device import Device

Function = TypeVar("Function", bound=Callable[..., Any])
Shape = tuple[int, ...]
# The values of a trace are numbered in order. Each is a step, which is an operation and the values
# that it takes, or else one of these two.
ARRAY, NUMBER = "array", "number"
Value = tuple[Operation, tuple[int, ...]] | str
NUMBER_CLASSES = frozenset([bool, int, float, complex])
MOST_INPUTS = 16  # of a formula
MOST_KERNELS = 256  # that a function remembers
LONGEST_INLINED = 60  # characters, which keeps within the nesting that a formula may have
TRACES: list[Trace] = []  # the open ones, of every thread


class Trace:
    """What one call of a fused function has done."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.values: list[Value] = []
        self.inputs: dict[int, Array | Number] = {}  # by their numbers among the values
        self.stand_ins: dict[int, Traced] = {}  # by the identity of their arrays
        self.numbers: list[Number] = []
        self.reduction: tuple[Shape, tuple[int, ...], bool] | None = None  # shape, axes, keepdims
        self.terms: list[Term] = []  # of the first values, once a dtype has been asked for
        self.is_open = True
        self.thread = threading.get_ident()

    def add(self, value: Value) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def refuse(self, reason: str) -> NoReturn:
        raise InvalidArgumentError(f"the fused function {self.name} {reason}")

    def stand_in(self, array: Array) -> Traced:
        if id(array) not in self.stand_ins:
            self.stand_ins[id(array)] = made = Traced(self, self.add(ARRAY), array.shape)
            self.inputs[made._number] = array
        return self.stand_ins[id(array)]

    def save(self, written: Array) -> None:
        """Gives the steps so far copies of the arrays that may change with `written`."""
        for x in self.stand_ins.values():
            array = cast(Array, self.inputs[x._number])
            if array._buffer is written._buffer:
                self.inputs[x._number] = array.copy()
                x._number = self.add(ARRAY)
                self.inputs[x._number] = array

    def step(self, operation: Operation, operands: Sequence[Any]) -> Traced:
        """Notes an element-wise operation."""
        shape: Shape = ()
        taken, reduced, has_elements = [], False, False
        for operand in operands:
            if type(operand) in NUMBER_CLASSES:
                taken.append(self.add(NUMBER))
                self.inputs[taken[-1]] = operand
                self.numbers.append(operand)
                continue
            x = operand if type(operand) is Traced else self.stand_in(operand)
            if x._trace is not self or not self.is_open:
                self.refuse("has let one of its values out of the call that made it")
            taken.append(x._number)
            shape = x.shape if shape in ((), x.shape) else broadcast_shapes(shape, x.shape)
            reduced |= x._is_reduced
            has_elements |= not x._is_reduced and x.shape != ()
        if reduced and has_elements:
            self.refuse("combines a reduction's result with other arrays; split it there")
        return Traced(self, self.add((operation, tuple(taken))), shape, reduced)

    def reduce(self, terms: Traced, axis: Any, keepdims: bool) -> Traced:
        """Makes the step that was just noted a reduction."""
        axes = tuple(sorted(some_axes(axis, terms.ndim)))
        reduction = terms.shape, axes, bool(keepdims)
        if terms._is_reduced or self.reduction not in (None, reduction):
            self.refuse("has reductions of different shapes or axes, or one of another; split it")
        self.reduction = reduction
        kept = [(axis in axes, length) for axis, length in enumerate(terms.shape)]
        shape = tuple(1 if gone else length for gone, length in kept if keepdims or not gone)
        return Traced(self, terms._number, shape, True)

    @property
    def device(self) -> Device:
        return next(x for x in self.inputs.values() if isinstance(x, Array)).device

    def dtype_of(self, number: int) -> DType:
        terms = self.terms
        for value in self.values[len(terms) : number + 1]:
            if isinstance(value, str):
                terms.append(term_of("x", self.inputs[len(terms)], self.device._defaults))
            else:
                term = value[0].rule(*(terms[taken] for taken in value[1]))
                terms.append(dataclasses.replace(term, text="x"))
        return terms[number].dtype


def save_inputs(*values: object) -> None:
    """The extension calls this, while there are traces, before it may write these arrays."""
    for trace in TRACES.copy():
        for written in resources_in(values) if trace.thread == threading.get_ident() else ():
            if isinstance(written, Array):
                trace.save(written)


configure(traces=TRACES, save_inputs=save_inputs)


class Traced(Deferred, NumPyMethods):
    """Stands for an array inside a fused function."""

    __slots__ = ("_trace", "_number", "shape", "_is_reduced")
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, trace: Trace, number: int, shape: Shape, is_reduced: bool = False) -> None:
        self._trace, self._number, self.shape, self._is_reduced = trace, number, shape, is_reduced

    @property
    def dtype(self) -> DType:
        return self._trace.dtype_of(self._number)

    @property
    def device(self) -> Device:
        return self._trace.device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<a value in {self._trace.name}, of shape {self.shape} and {name_of(self.dtype)}>"

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        return module(".array_api")

    def _apply(self, operation: Operation, operands: Sequence[Any], **options: Any) -> Traced:
        if options.get("out") is not None:
            self._trace.refuse("writes to an array; return the new value instead")
        made = self._trace.step(operation, operands)
        if "axis" not in options:
            return made
        return self._trace.reduce(made, options["axis"], options.get("keepdims", False))

    def _update(self, result: Traced) -> Traced:
        """Makes every name for this value stand for an in-place operator's result."""
        trace = self._trace
        if trace.values[self._number] is ARRAY:
            trace.refuse("writes to an array; return the new value instead")
        if result.shape != self.shape:
            trace.refuse(f"puts a result of shape {result.shape} in place of shape {self.shape}")
        if result.dtype != self.dtype:
            check_storable(result.dtype, self.dtype)
            result = trace.step(conversion(self.dtype), [result])
        self._number, self._is_reduced = result._number, result._is_reduced
        return self

    def _refuse_value(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            f"the fused function {self._trace.name} may use only element-wise functions and "
            "reductions, and cannot look at values; use where() to choose, and index outside it"
        )

    __bool__ = __float__ = __int__ = __complex__ = __index__ = __array__ = _refuse_value
    __getitem__ = __setitem__ = __iter__ = __matmul__ = __rmatmul__ = _refuse_value


def define_operator(symbol: str, name: str) -> None:
    operation = OPERATIONS[name]

    def forward(self: Traced, *other: Any) -> Any:
        if other and type(other[0]) is not Traced and type(other[0]) not in NUMBER_CLASSES:
            return operation(self, *other)
        return self._trace.step(operation, (self, *other))

    setattr(Traced, f"__{symbol}__", forward)
    if hasattr(Array, f"__i{symbol}__"):
        setattr(Traced, f"__r{symbol}__", lambda self, other: operation(other, self))
        setattr(Traced, f"__i{symbol}__", lambda self, other: self._update(forward(self, other)))


for pair in """neg:negative pos:positive abs:abs invert:bitwise_invert add:add sub:subtract
    mul:multiply truediv:divide floordiv:floor_divide mod:remainder pow:pow and:bitwise_and
    or:bitwise_or xor:bitwise_xor lshift:bitwise_left_shift rshift:bitwise_right_shift lt:less
    le:less_equal gt:greater ge:greater_equal eq:equal ne:not_equal""".split():
    define_operator(*pair.split(":"))


class Fused(Operation):
    """The operation for a trace. Its numbers are literals, but for those that have changed."""

    def __init__(
        self, trace: Trace, results: tuple[int, ...], spellings: list[str], changing: dict[int, int]
    ) -> None:
        self.name = "fused_" + re.sub(r"[^A-Za-z0-9_]", "", trace.name)[:40]
        self.values, self.results = trace.values, results
        self.spellings, self.changing = spellings, changing
        needed = set(results)
        for number, value in reversed(list(enumerate(self.values))):
            if number in needed and not isinstance(value, str):
                needed.update(value[1])
        self.needed = sorted(needed)
        numbers = [number for number, value in enumerate(self.values) if value is NUMBER]
        fixed = {number for nth, number in enumerate(numbers) if nth not in changing}
        self.literals = {number: cast(Number, trace.inputs[number]) for number in fixed}
        self.operands = [each for each in self.needed if each in trace.inputs and each not in fixed]

    def _write(self, *operands: Term) -> tuple[str, Sequence[Term]]:
        terms, text = dict(zip(self.operands, operands, strict=True)), ""
        for number, literal in self.literals.items():
            terms[number] = dataclasses.replace(
                term_of("", literal, operands[0].defaults), is_literal=True
            )
        steps = {n: value for n in self.needed if not isinstance(value := self.values[n], str)}
        uses = Counter([*self.results, *(each for _, taken in steps.values() for each in taken)])
        for number, (operation, taken) in steps.items():
            term = operation.rule(*(terms[each] for each in taken))
            is_reduced = term.is_reduced or any(terms[each].is_reduced for each in taken)
            terms[number] = dataclasses.replace(term, is_reduced=is_reduced)
            # A statement counts toward a formula's operations, so a short value that is used once
            # gets none.
            if uses[number] > 1 or len(term.text) > LONGEST_INLINED:
                text += f"t{number} = {term.text}; "
                terms[number] = dataclasses.replace(terms[number], text=f"t{number}")
        return text, [terms[number] for number in self.results]


def those_that_fit(trace: Trace, changing: set[int]) -> dict[int, int]:
    """Shares out a formula's inputs among the changing numbers. Those with none stay literals."""
    room, chosen = MOST_INPUTS - trace.values.count(ARRAY), {}
    for nth in sorted(changing):
        inputs = inputs_for(trace.numbers[nth])
        if inputs <= room:
            chosen[nth], room = inputs, room - inputs
    return chosen


def run(trace: Trace, results: list[Traced], kernels: dict[object, Fused]) -> Sequence[Array]:
    numbers = tuple(result._number for result in results)
    key = tuple(trace.values), numbers
    # Text tells apart what `==` does not, such as 0.0 and -0.0, or 1 and True.
    spellings = list(map(repr, trace.numbers))
    kernel = kernels.get(key)
    changed = set()
    if kernel and spellings != kernel.spellings:
        pairs = enumerate(zip(spellings, kernel.spellings, strict=True))
        changed = {
            nth
            for nth, (new, old) in pairs
            if new != old and inputs_for(trace.numbers[nth]) > kernel.changing.get(nth, 0)
        }
    if kernel is None or changed:
        if len(kernels) >= MOST_KERNELS:
            kernels.clear()
        changing = those_that_fit(trace, changed.union(kernel.changing) if kernel else changed)
        kernel = kernels[key] = Fused(trace, numbers, spellings, changing)

    operands = [trace.inputs[number] for number in kernel.operands]
    whole = broadcast_shapes(*(x for x in operands if isinstance(x, Array)))
    shape, axes, keepdims = trace.reduction or (whole, (), False)
    for result in results:
        if (shape if result._is_reduced else result.shape) != whole:
            trace.refuse(f"has results that come from different shapes, one of them {whole}")
    try:
        made = kernel(*operands, axis=axes, keepdims=keepdims)
    except CompileError as error:
        raise CompileError(
            f"the fused function {trace.name} does not fit in one kernel; split it ({error})"
        ) from None
    return cast(Sequence[Array], made) if len(results) > 1 else [made]


def fuse(function: Function) -> Function:
    """Makes a function of arrays run as one kernel.

    The function may use operators and the element-wise functions of millrace.array_api, and may end
    with reductions over the same axes. It returns an array, or a tuple of arrays.
    """
    kernels: dict[object, Fused] = {}
    name = getattr(function, "__name__", "function")

    @functools.wraps(function)
    def fused(*args: Any, **keywords: Any) -> Any:
        # Inside another fused function, this one becomes part of that one's kernel.
        if any(type(each) is Traced for each in (*args, *keywords.values())):
            return function(*args, **keywords)
        trace = Trace(name)
        TRACES.append(trace)
        try:
            returned = function(
                *[trace.stand_in(x) if isinstance(x, Array) else x for x in args],
                **{
                    k: trace.stand_in(x) if isinstance(x, Array) else x for k, x in keywords.items()
                },
            )
        finally:
            TRACES.remove(trace)
            trace.is_open = False
            # The stand-ins refer to the trace, so this cycle would keep the arrays alive.
            trace.stand_ins.clear()
        many = type(returned) is tuple
        results = returned if many else (returned,)
        if not all(isinstance(each, Traced | Array) for each in results):
            raise TypeError(f"the fused function {name} must return an array, or a tuple of arrays")
        traced = [each for each in results if type(each) is Traced]
        if any(each._trace is not trace for each in traced):
            trace.refuse("returns a value of another call")
        made = iter(run(trace, traced, kernels) if traced else ())
        arrays = tuple(next(made) if type(each) is Traced else each for each in results)
        return arrays if many else arrays[0]

    return cast(Function, fused)
