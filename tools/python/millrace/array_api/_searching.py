"""The standard's functions that find elements, count them, or choose between them."""

from typing import Literal, overload

from .. import _abi, _native
from .._arithmetic import OPERATIONS
from .._host import Axes, one_axis
from .._operation import Number, Operation, Term, fits, formula, plain, spelled
from ._common import ARITHMETIC_DTYPES, Array, converted, index_dtype, new, promoted, standard
from ._creation import full
from ._moves import flat_nonzero, gather, unravelled
from ._statistics import MAX, MIN

__all__ = ["argmax", "argmin", "count_nonzero", "nonzero", "searchsorted", "where"]

SEARCH_FLAGS = {"left": 0, "right": _abi.SEARCH_RIGHT}
WHERE = OPERATIONS["where"]


def count_rule(x: Term) -> Term:
    dtype = x.defaults.integer
    return x.result(f"sum({spelled(dtype)}({x:bool}))", dtype, True)


COUNT = Operation("count_nonzero", count_rule)


def array_or_number(given: object) -> Array | Number:
    given = plain(given)
    return given if isinstance(given, bool | int | float | complex) else standard(given)


def first_extreme(reduction: int, x: Array, axis: int | None, keepdims: bool) -> Array:
    x = standard(x)
    shape, dtype, kept = x.shape, index_dtype(x), (1,) if keepdims else ()
    if axis is None:
        shape = kept * len(shape)
    else:
        axis = one_axis(axis, len(shape))
        shape = shape[:axis] + kept + shape[axis + 1 :]
    if x.dtype in ARITHMETIC_DTYPES:
        out = new(x.device, shape, dtype)
        return _native.run(
            "reduce", None, out, reduction, x, _abi.ALL_AXES if axis is None else axis
        )
    # The other dtypes have no NaN, so some element equals the extreme one.
    extreme = MIN if reduction == _abi.REDUCE_ARGMIN else MAX
    if x.dtype.kind == "c":
        raise TypeError(f"arg{extreme.name} does not take {x.dtype}; take real() or abs() first")
    name, index = spelled(dtype), f"index({'' if axis is None else axis})"
    text = f"min({{0}} == {{1}} ? {name}({index}) : {{2:{name}}})"
    return formula("arg" + extreme.name, text, dtype, True)(
        x, extreme(x, axis=axis, keepdims=True), x.size, axis=axis, keepdims=keepdims
    )


def argmin(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Returns the index of the first least element. A NaN counts as the least."""
    return first_extreme(_abi.REDUCE_ARGMIN, x, axis, keepdims)


def argmax(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Returns the index of the first greatest element. A NaN counts as the greatest."""
    return first_extreme(_abi.REDUCE_ARGMAX, x, axis, keepdims)


def count_nonzero(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Counts the elements that are other than zero."""
    return COUNT(x, axis=axis, keepdims=keepdims)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """Returns, for each axis, the indices of the elements that are not zero. It waits for x."""
    x = standard(x)
    if not x.ndim:
        raise ValueError("nonzero needs an array with at least one axis; use reshape(x, (1,))")
    places = flat_nonzero(x, index_dtype(x))
    return (places,) if x.ndim == 1 else tuple(unravelled(places, x.shape))


def searchsorted(
    x1: Array,
    x2: Array | float,
    /,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Returns the indices at which x2 would go into the ascending vector x1 to keep it sorted."""
    x1, sought = standard(x1), array_or_number(x2)
    if side not in SEARCH_FLAGS:
        raise ValueError(f"side is {side!r}; the choices are left and right")
    if x1.ndim != 1:
        raise ValueError(f"searchsorted searches a vector, not shape {x1.shape}")
    dtype = promoted(x1, sought)
    if dtype.kind == "c":
        raise TypeError(f"searchsorted does not take {dtype}; take real() or abs() first")
    if sorter is not None:
        sorter = standard(sorter)
        if sorter.dtype.kind not in "iu":
            raise TypeError(f"the sorter must hold integers, not {sorter.dtype}")
        if sorter.shape != x1.shape:
            raise ValueError(f"the sorter has shape {sorter.shape}, but the vector {x1.shape}")
        x1 = gather(x1, 0, [sorter], x1.shape)
    if isinstance(sought, int) and dtype.kind in "iu" and not fits(sought, dtype):
        return full((), 0 if sought < 0 else x1.size, dtype=index_dtype(x1), device=x1.device)
    if not isinstance(sought, Array):
        sought = full((), sought, dtype=dtype, device=x1.device)
    out = new(x1.device, sought.shape, index_dtype(x1))
    operands = converted(x1, dtype), converted(sought, dtype)
    return _native.run("search_sorted", None, out, *operands, SEARCH_FLAGS[side])


@overload
def where(condition: Array, /) -> tuple[Array, ...]: ...
@overload
def where(condition: Array, x1: Array | Number, x2: Array | Number, /) -> Array: ...
def where(
    condition: Array, x1: Array | Number | None = None, x2: Array | Number | None = None, /
) -> Array | tuple[Array, ...]:
    """Takes x1 where the condition holds, and x2 elsewhere. With neither, it is nonzero()."""
    if x1 is None or x2 is None:
        if x1 is not x2:
            raise TypeError("where needs both of the values to choose between, or neither")
        return nonzero(condition)
    return WHERE(condition, x1, x2)
