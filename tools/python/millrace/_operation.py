"""Operations: functions of arrays and Python numbers that run as one formula.

An operation's *rule* writes the formula for some operands, which it sees as terms. The extension
asks for that only the first time that it meets those kinds of operand. A kind is an array's dtype,
or a number's class. For an integer it includes the sign and the count of bits, and the number 2 is
a kind of its own. So a rule may look at a number's value, but only for those things.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._dtypes import (
    DTYPES,
    NUMBERS,
    RANKS,
    WIDEST,
    Defaults,
    DType,
    bfloat16,
    kind_of,
    name_of,
    promote,
    real_of,
)
from ._host import Axes, some_axes

if TYPE_CHECKING:
    from ._array import Array
    from ._device import Device

Number = bool | int | float | complex
# A formula's numbers are doubles, so a longer integer comes to it in two halves.
EXACT_BITS = 53


def spelled(dtype: DType) -> str:
    """Returns a dtype's name in a formula."""
    if kind_of(dtype) == "b":
        return "bool"
    return "bf16" if dtype == bfloat16 else f"{dtype.kind}{8 * dtype.itemsize}"


def kind_of_number(number: Number) -> str:
    return next(
        k for t, k in zip((bool, int, float, complex), "bifc", strict=True) if isinstance(number, t)
    )


def inputs_for(number: Number) -> int:
    """Returns how many of a formula's inputs the extension makes of a number."""
    if isinstance(number, int) and (~number if number < 0 else number).bit_length() > EXACT_BITS:
        return 3
    return 2 if isinstance(number, complex) else 1


def fits(number: int, dtype: DType) -> bool:
    return bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)


@dataclass(frozen=True)
class Term:
    """A value in a formula. Its text is a name or a call, or is in brackets."""

    text: str
    dtype: DType  # for a Python number, the device's default for its kind
    defaults: Defaults
    number: Number | None = None
    is_literal: bool = False  # the number is written into the formula
    is_reduced: bool = False

    @property
    def kind(self) -> str:
        return kind_of(self.dtype)

    def to(self, dtype: DType) -> str:
        """Returns the text of the value as a dtype. An integer that does not fit is refused."""
        name, number = spelled(dtype), self.number
        if number is None:
            return self.text if dtype == self.dtype else f"{name}({self.text})"
        if isinstance(number, complex):
            parts = (number.real, number.imag) if self.is_literal else (self.text, self.text + "_b")
            part = spelled(real_of(dtype if dtype.kind == "c" else self.dtype))
            return f"{name}(complex({part}({parts[0]}), {part}({parts[1]})))"
        if isinstance(number, int) and dtype.kind in "iu":
            if not fits(number, dtype):
                raise OverflowError(f"the Python integer {number} does not fit in {dtype}")
            if self.is_literal:
                return f"{name}({number:d})"
            if inputs_for(number) > 1:
                return f"({name}({self.text}_a) << 32 | {name}({self.text}_b))"
            return f"{name}({self.text})"
        text = repr(float(number)) if self.is_literal else self.text
        if kind_of(dtype) in "fc":
            return f"{name}({text})"
        return f"{name}({'i32' if self.kind == 'b' else spelled(self.defaults.real)}({text}))"

    def __format__(self, name: str) -> str:
        """In a template, `{0}` is the value in its own dtype, and `{0:f32}` in that one."""
        return self.to({spelled(each): each for each in NUMBERS}[name] if name else self.dtype)

    def result(self, text: str, dtype: DType, is_reduced: bool = False) -> Term:
        """Returns a new term of the same formula."""
        return Term(f"({text})", dtype, self.defaults, is_reduced=is_reduced)


def term_of(name: str, operand: Array | Number, defaults: Defaults) -> Term:
    if isinstance(operand, _native.ArrayBase):
        kind_of(operand.dtype)  # This refuses a struct.
        return Term(name, operand.dtype, defaults)
    return Term(name, defaults.of_kind(kind_of_number(operand)), defaults, operand)


def common_dtype(*terms: Term) -> DType:
    dtypes = tuple(term.dtype for term in terms if term.number is None)
    kinds = "".join(term.kind for term in terms if term.number is not None)
    return promote(dtypes, kinds, terms[0].defaults)


def check_storable(result: DType, out: DType) -> None:
    """Refuses to store a result in an array of a lesser kind of number, as NumPy does."""
    kinds = kind_of(result), kind_of(out)
    if RANKS[kinds[0]] > RANKS[kinds[1]] or kinds == ("i", "u"):
        raise TypeError(
            f"a result of {name_of(result)} cannot go into an array of {name_of(out)}; convert "
            "with astype()"
        )


class Deferred:
    """An operand that takes over the operations on it, as those of a fused function do."""

    __slots__ = ()

    @property
    def dtype(self) -> DType:
        raise NotImplementedError

    def _apply(self, operation: Operation, operands: Sequence[Any], **options: Any) -> Any:
        raise NotImplementedError


def plain(operand: Any) -> Any:
    """Returns NumPy's scalars, and those of classes derived from Python's, as Python's own."""
    is_scalar = isinstance(operand, np.generic) or (
        type(operand) is np.ndarray and not operand.ndim
    )
    # A time's item may be an integer too, and a masked array's would lose its mask.
    if is_scalar and operand.dtype.kind in RANKS:
        operand = operand.item()
    kinds = (bool, int, float, complex)
    return next((kind(operand) for kind in kinds if isinstance(operand, kind)), operand)


def is_operand(operand: object) -> bool:
    return isinstance(operand, (_native.ArrayBase, Deferred, int, float, complex))


class Operation(_native.OperationBase):
    """Calling it broadcasts the operands, and queues the formula that `rule` writes for them.

    The result is a new array, or goes to `out`, which may overlap the operands. If the rule's term
    is reduced, then the call must have `axis`, which with `keepdims` is as in NumPy. Traces show
    the kernel under `name`.
    """

    def __init__(self, name: str, rule: Callable[..., Term]) -> None:
        self.name = name
        self.rule = rule

    def __repr__(self) -> str:
        return f"<millrace operation {self.name}>"

    def _write(self, *terms: Term) -> tuple[str, Sequence[Term]]:
        """Returns the formula's first statements, and the terms of its outputs."""
        return "", [self.rule(*terms)]

    def _plan(
        self, device: Device, operands: Sequence[Array | Number]
    ) -> tuple[str, tuple[tuple[str, int, bool], ...]]:
        """Gives the extension the formula, and each output's name, dtype and reduction."""
        terms = [term_of(f"x{i}", each, device._defaults) for i, each in enumerate(operands)]
        text, results = self._write(*terms)
        names = [self.name, *(f"y{i}" for i in range(1, len(results)))]
        outputs = list(zip(names, results, strict=True))
        text += "; ".join(f"{name} = {term}" for name, term in outputs)
        return text, tuple((name, NUMBERS[term.dtype], term.is_reduced) for name, term in outputs)

    def _check_output(self, number: int, out: Array) -> None:
        """The extension calls this if `out` has another dtype than the result."""
        check_storable(DTYPES[number], out.dtype)

    def _mask_of(self, axis: Axes, rank: int) -> int:
        """The extension calls this for an `axis` that is not a plain integer in range."""
        return sum(1 << each for each in some_axes(axis, rank))

    def _call_with_others(self, *given: object, **options: Any) -> Any:
        """The extension calls this if an operand is neither an array nor a Python number."""
        operands = [plain(operand) for operand in given]
        for operand in operands:
            if not is_operand(operand):
                raise TypeError(
                    f"{self.name} takes millrace arrays and numbers, not "
                    f"{type(operand).__name__}; copy it to the device with asarray()"
                )
        for operand in operands:
            if isinstance(operand, Deferred):
                return operand._apply(self, operands, **options)
        return self(*operands, **options)

    def _default_device(self) -> Device:
        """The extension calls this if no operand is an array."""
        from ._device import default_device

        return default_device()


@functools.lru_cache(maxsize=1024)
def formula(name: str, template: str, dtype: DType, is_reduced: bool = False) -> Operation:
    """Returns the operation for a template such as "{0} * {1:f32} + index(-1)", and its dtype.

    An operation with no array among its operands takes its shape from `out`.
    """

    def rule(*terms: Term) -> Term:
        return Term(f"({template.format(*terms)})", dtype, WIDEST, is_reduced=is_reduced)

    return Operation(name, rule)
