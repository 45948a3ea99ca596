"""The Array API's element-wise functions, operators and promotion, and its special functions."""

import math
import operator
import pickle
import statistics

import numpy as np
from package import mr, run_program
from properties import INTEGERS, REALS, Property, examples, xp

# NumPy 2's promotion. The last four columns are for Python's numbers.
PROMOTION = """
        ?   i1  i2  i4  i8  u1  u2  u4  u8  f2  f4  f8  c8  c16 True 1   1.0 1j
    ?   ?   i1  i2  i4  i8  u1  u2  u4  u8  f2  f4  f8  c8  c16 ?    i8  f8  c16
    i1  i1  i1  i2  i4  i8  i2  i4  i8  f8  f2  f4  f8  c8  c16 i1   i1  f8  c16
    i2  i2  i2  i2  i4  i8  i2  i4  i8  f8  f4  f4  f8  c8  c16 i2   i2  f8  c16
    i4  i4  i4  i4  i4  i8  i4  i4  i8  f8  f8  f8  f8  c16 c16 i4   i4  f8  c16
    i8  i8  i8  i8  i8  i8  i8  i8  i8  f8  f8  f8  f8  c16 c16 i8   i8  f8  c16
    u1  u1  i2  i2  i4  i8  u1  u2  u4  u8  f2  f4  f8  c8  c16 u1   u1  f8  c16
    u2  u2  i4  i4  i4  i8  u2  u2  u4  u8  f4  f4  f8  c8  c16 u2   u2  f8  c16
    u4  u4  i8  i8  i8  i8  u4  u4  u4  u8  f8  f8  f8  c16 c16 u4   u4  f8  c16
    u8  u8  f8  f8  f8  f8  u8  u8  u8  u8  f8  f8  f8  c16 c16 u8   u8  f8  c16
    f2  f2  f2  f4  f8  f8  f2  f4  f8  f8  f2  f4  f8  c8  c16 f2   f2  f2  c8
    f4  f4  f4  f4  f8  f8  f4  f4  f8  f8  f4  f4  f8  c8  c16 f4   f4  f4  c8
    f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  c16 c16 f8   f8  f8  c16
    c8  c8  c8  c8  c16 c16 c8  c8  c16 c16 c8  c8  c16 c8  c16 c8   c8  c8  c8
    c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16  c16 c16 c16
"""
NUMBERS = {"True": True, "1": 1, "1.0": 1.0, "1j": 1j}
COMPARISONS = [getattr(operator, name) for name in "eq ne lt le gt ge".split()]
SPECIAL = [sign * size for size in (0.0, 0.5, 1, 2.5, 3, math.inf, math.nan) for sign in (1, -1)]
NUMPY_NAMES = {"pow": "power", "bitwise_left_shift": "left_shift"}
NUMPY_NAMES |= {"bitwise_right_shift": "right_shift", "bitwise_invert": "invert"}
NUMPY_NAMES |= {f"a{name}": f"arc{name}" for name in "sin cos tan sinh cosh tanh tan2".split()}

WITHOUT_64_BITS = """
import os
os.environ["MILLRACE_DISABLE"] = "shaderFloat64,shaderInt64"
import numpy as np
import millrace.array_api as xp
signed, unsigned = xp.asarray([-1, 2**31 - 1]), xp.asarray([2**32 - 1, 2**31 - 1], xp.uint32)
reals = [xp.asarray([0.5]), xp.ones(2), xp.zeros(2, float), xp.full(2, np.sqrt(2)), signed / 2]
reals += [xp.linspace(0, 1, 3), signed + xp.ones(2), xp.finfo(float)]
reals += [xp.var(signed, dtype=float), xp.empty(1, xp.result_type(signed, float))]
print(*{str(x.dtype) for x in reals}, signed.cumsum(dtype=int).dtype, xp.asarray(1j).dtype)
print((signed < unsigned).numpy(), reals[5].numpy(), xp.can_cast(signed, xp.float64))
print(*xp.__array_namespace_info__().dtypes(kind=("real floating", "signed integer")))
try:
    xp.asarray([2**31])
except OverflowError as error:
    print(error)
"""


def together(functions, *arrays):
    """Compiling is most of the cost, so several functions share a kernel."""
    return mr.fuse(lambda *values: tuple(function(*values) for function in functions))(*arrays)


def all_pairs(first, second):
    return [np.ascontiguousarray(each).ravel() for each in np.meshgrid(first, second)]


def corners(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    near = (low, low + 1, -3, -1, 0, 1, 2, 7, 8, 31, 32, 64, high // 2, high - 1, high)
    return np.array([each for each in near if each >= low], dtype)


def dtype_in_a_trace(function, *operands):
    """A fused function knows its values' dtypes without a kernel."""
    found = []
    mr.fuse(lambda *values: found.append(function(*values).dtype) or ())(*operands)
    return found[0]


class Elements(Property):
    def agree(self, names, *hosts, tolerance=0):
        """Each named function must give NumPy's result, with the same signs on its zeros."""
        results = together([getattr(xp, name) for name in names], *map(xp.asarray, hosts))
        for name, result in zip(names, results, strict=True):
            with self.subTest(name=name), np.errstate(all="ignore"):
                self.same_with_signs(
                    result, getattr(np, NUMPY_NAMES.get(name, name))(*hosts), tolerance
                )

    def same_with_signs(self, array, expected, tolerance=0):
        self.same(array, expected, tolerance)
        if expected.dtype.kind == "f":
            zeros = expected == 0
            np.testing.assert_array_equal(
                *(np.signbit(x[zeros]) for x in (array.numpy(), expected))
            )


class Promotion(Elements):
    def test_operators_and_result_type_promote_as_numpy_2(self):
        header, *rows = (line.split() for line in PROMOTION.strip().splitlines())
        arrays = {code: xp.empty(1, code) for code, *_ in rows}
        for code, *cells in rows:
            for other, cell in zip(header, cells, strict=True):
                operands = arrays[code], (arrays | NUMBERS)[other]
                for a, b in operands, operands[::-1]:
                    found = xp.result_type(a, b), dtype_in_a_trace(operator.mul, a, b)
                    self.assertEqual(found, (np.dtype(cell),) * 2, (code, other))
                if other in arrays:
                    self.assertEqual(xp.can_cast(code, other), cell == other, (code, other))

    def test_bfloat16_promotes_as_float16_does_and_the_two_meet_in_float32(self):
        others = (xp.int8, 1.0, xp.bfloat16, xp.float16, xp.int16, xp.float64, 1j)
        self.assertEqual(
            [xp.result_type(xp.bfloat16, other) for other in others],
            [xp.bfloat16] * 3 + [xp.float32, xp.float32, xp.float64, xp.complex64],
        )

    def test_a_numpy_scalar_counts_as_a_python_number(self):
        x, scalar = xp.empty(1, xp.float32), np.float64(3)
        self.assertEqual(xp.result_type(x, scalar), xp.float32)
        self.assertEqual(dtype_in_a_trace(operator.mul, x, scalar), xp.float32)

    def test_a_device_without_64_bits_has_defaults_of_32(self):
        done = run_program(WITHOUT_64_BITS)
        expected = [
            "float32 int32 complex64",
            "[ True False] [0.  0.5 1. ] False",
            "int8 int16 int32 float32",
            "the Python integer 2147483648 does not fit in int32",
        ]
        self.assertEqual(done.stdout.splitlines(), expected, done.stderr)

    def test_operands_that_make_no_sense_are_refused(self):
        flags, counts, reals, pairs = (xp.empty(2, code) for code in "? u1 f4 c8".split())
        self.refused(
            (TypeError, "subtract does not take bool", lambda: flags - flags),
            (TypeError, "bitwise_and does not take float32", lambda: reals & counts),
            (TypeError, "less does not take complex64", lambda: pairs < reals),
            (TypeError, "clip does not take complex64", lambda: xp.clip(reals, 1j)),
            (TypeError, "ndtri does not take complex64", lambda: xp.special.ndtri(pairs)),
            (TypeError, "float64 cannot go into", lambda: operator.itruediv(counts, 2)),
            (TypeError, "asarray", lambda: reals + np.ones(2)),
            (TypeError, "complex64 does not fit", lambda: xp.astype(pairs, xp.float32)),
            (OverflowError, "256 does not fit in uint8", lambda: counts + 256),
            (OverflowError, "-1 does not fit in uint8", lambda: counts * -1),
            (OverflowError, "300 does not fit in uint8", lambda: xp.clip(counts, 300)),
            (ValueError, "negative power", lambda: counts**-1),
            (ValueError, "shape", lambda: operator.iadd(reals, xp.empty((2, 2), xp.float32))),
        )


class Integers(Elements):
    @examples(1)
    def test_arithmetic_at_the_ends_of_the_range_is_numpys(self):
        values = corners(self.dtype(INTEGERS))
        names = "add subtract multiply floor_divide remainder maximum".split()
        self.agree(
            [*names, "bitwise_left_shift", "bitwise_right_shift"], *all_pairs(values, values)
        )
        self.agree(["pow", "bitwise_xor", "minimum"], *all_pairs(values, values[values >= 0]))
        self.agree("abs negative sign square bitwise_invert logical_not isfinite".split(), values)

    @examples(1)
    def test_signed_and_unsigned_compare_exactly(self):
        hosts = all_pairs(corners(self.dtype(INTEGERS[::2])), corners(self.dtype(INTEGERS[1::2])))
        for a, b in hosts, all_pairs(corners("u8"), corners("i8")):
            results = together(COMPARISONS, xp.asarray(a), xp.asarray(b))
            for compare, result in zip(COMPARISONS, results, strict=True):
                self.same(result, list(map(compare, a.tolist(), b.tolist())))

    def test_a_negative_integer_keeps_its_sign_beside_a_longer_one(self):
        names = ["floor_divide", "remainder", "bitwise_right_shift"]
        self.agree(names, *all_pairs(corners("i4"), corners("i8")))

    def test_a_long_python_integer_keeps_every_bit(self):
        host = np.array([0, 2**63 + 1, 2**64 - 1], "u8")
        x = xp.asarray(host)
        self.same(x ^ (2**63 + 1), host ^ np.uint64(2**63 + 1))
        self.same(x > -1, [True] * 3)
        self.same(x < 2**64, [True] * 3)

    def test_bools_add_and_multiply_as_logic(self):
        flags = all_pairs([False, True], [False, True])
        self.agree("add multiply maximum logical_xor bitwise_or greater".split(), *flags)


class Floats(Elements):
    @examples(1)
    def test_special_values_give_numpys_results(self):
        values = np.array(SPECIAL, "f4")
        pairs = all_pairs(values, values)
        self.agree("add subtract multiply remainder copysign nextafter less".split(), *pairs)
        self.agree("divide pow atan2 hypot logaddexp".split(), *pairs, tolerance=1e-6)
        self.agree(
            "floor ceil trunc round abs sqrt reciprocal signbit".split(), values, tolerance=1e-6
        )
        names = "exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh"
        chosen = self.random.choice([*names.split(), "acosh", "atanh"], 4, replace=False)
        self.agree(chosen, values, tolerance=1e-6)

    def test_floor_divide_with_an_infinity_is_the_quotient(self):
        a, b = all_pairs(np.array(SPECIAL, "f4"), np.array(SPECIAL, "f4"))
        with np.errstate(all="ignore"):
            expected = np.where(np.isinf(a) | np.isinf(b), a / b, a // b)
        self.same_with_signs(xp.asarray(a) // xp.asarray(b), expected)

    def test_exp_of_a_nan_with_either_sign_keeps_the_imaginary_zero(self):
        z = [complex(nan, zero) for nan in (math.nan, -math.nan) for zero in (0.0, -0.0)]
        result = xp.exp(xp.asarray(z, xp.complex64)).numpy()
        self.assertEqual(list(map(str, result.imag)), ["0.0", "-0.0"] * 2)

    def test_nextafter_moves_every_short_float_by_one_step(self):
        bits = np.arange(1 << 16, dtype="u2")
        for dtype, least in (xp.float16, 0), (xp.bfloat16, 2.0**-116):
            x = xp.asarray(bits).view(dtype)
            host = x.numpy()
            with np.errstate(invalid="ignore"):
                # A device may flush subnormal float32, which bfloat16 is computed in.
                usable = (abs(host) > least) & np.isfinite(host)
                for goal in math.inf, -math.inf:
                    moved = xp.nextafter(x, goal).view("u2").numpy()
                    expected = np.where((host > 0) == (goal > 0), bits + 1, bits - 1)
                    np.testing.assert_array_equal(moved[usable], expected[usable])
        with np.errstate(all="ignore"):
            a, b = all_pairs(np.array(SPECIAL, "f2"), np.array(SPECIAL, "f2"))
            self.same(xp.nextafter(xp.asarray(a), xp.asarray(b)), np.nextafter(a, b))


class Clip(Elements):
    def test_floats_keep_their_dtype_and_nan_spreads(self):
        x, low = np.array([[-2], [0.5], [9], [np.nan]], "f4"), np.array([0, 0.75, np.nan])
        self.same(xp.clip(xp.asarray(x), xp.asarray(low), 1), np.clip(x, low, 1).astype("f4"))

    def test_a_bound_on_integers_never_wraps_around(self):
        x = xp.asarray([-128, 5, 127], xp.int8)
        self.same(xp.clip(x, -1000, 7), np.array([-128, 5, 7], "i1"))
        self.same(xp.clip(x, xp.asarray([200, 0, 0], xp.int16)), np.array([200, 5, 127], "i2"))
        self.same(xp.clip(x, max=0.5), [-128, 0.5, 0.5])


class Round(Elements):
    def test_integers_round_exactly_with_ties_to_even(self):
        numbers = [-25, -15, -14, 5, 6, 15, 2**62 + 1, 2**62 + 11]
        x = xp.asarray(numbers)
        for decimals in 1, -1, -18, -30:
            self.same(xp.round(x, decimals), [round(each, decimals) for each in numbers])

    def test_halves_do_not_overflow_on_the_way_to_their_decimals(self):
        self.same(xp.round(xp.asarray([1500, 0.126], xp.float16), 2), np.float16([1500, 0.13]))


class InPlace(Elements):
    @examples(2)
    def test_an_operand_that_overlaps_is_read_before_it_is_written(self):
        host = self.values((6, 6), self.dtype(REALS))
        x, update = xp.asarray(host), self.choice([operator.iadd, operator.isub, operator.imul])
        views = [lambda a: a, lambda a: a.T, lambda a: a[::-1], lambda a: a[0], lambda a: a[2, 3]]
        for view in views:
            x.write(host)
            self.assertIs(update(x, view(x)), x)
            self.same(x, update(host.copy(), np.array(view(host))))

    def test_a_shifted_slice_is_read_before_it_is_written(self):
        host = self.values((5000,), "f4")
        x = xp.asarray(host)
        later = x[1:]
        later += x[:-1]
        self.same(x, np.r_[host[:1], host[1:] + host[:-1]])

    def test_a_wider_result_is_stored_in_the_arrays_dtype(self):
        x = xp.asarray([100, -100], xp.int8)
        x += xp.asarray([100, 1], xp.int32)
        self.same(x, np.array([-56, -99], "i1"))


def normal(x):
    return math.erfc(-x / math.sqrt(2)) / 2


def log_normal(x):
    return math.log1p(-normal(-x)) if x > 0 else math.log(normal(x))


class Special(Elements):
    def close(self, references, *hosts, dtype="f4"):
        """The references are computed from the same rounded values, but in Python's floats."""
        hosts, info = [np.array(host, dtype) for host in hosts], xp.finfo(dtype)
        functions = [getattr(xp.special, name) for name in references]
        results = together(functions, *map(xp.asarray, hosts))
        for (name, reference), result in zip(references.items(), results, strict=True):
            expected = list(map(reference, *(host.tolist() for host in hosts)))
            self.assertEqual(result.dtype, dtype)
            np.testing.assert_allclose(result.numpy(), expected, 32 * info.eps, 0, err_msg=name)

    @examples(1)
    def test_functions_of_one_argument_are_accurate(self):
        x = [*self.random.uniform(-3, 3, 50), 1e-9, -1e-9]
        references = {
            "erf": math.erf,
            "ndtr": normal,
            "gamma": math.gamma,
            "gammasgn": lambda x: math.copysign(1, math.gamma(x)),
            "log_expit": lambda x: -math.log1p(math.exp(-x)),
            "exprel": lambda x: math.expm1(x) / x,
            "sinc": np.sinc,
            "cosm1": lambda x: -(math.sin(x) ** 2) / (1 + math.cos(x)),
        }
        self.close(references, x)
        references = {
            "erfc": math.erfc,
            "gammaln": math.lgamma,
            "rgamma": lambda x: 1 / math.gamma(x),
            "expit": lambda x: 1 / (1 + math.exp(-x)),
            "cbrt": np.cbrt,
            "exp2": lambda x: 2**x,
            "exp10": lambda x: 10**x,
        }
        self.close(references, np.abs(x))

    @examples(1)
    def test_functions_of_two_arguments_are_accurate(self):
        x = self.random.uniform(0.1, 1, 50)
        y = x * self.random.uniform(3, 5, 50)
        references = {
            "boxcox1p": lambda x, y: ((1 + x) ** y - 1) / y,
            "kl_div": lambda x, y: x * math.log(x / y) - x + y,
            "pseudo_huber": lambda x, y: x * x * (math.hypot(1, y / x) - 1),
            "xlog1py": lambda x, y: x * math.log1p(y),
        }
        self.close(references, x, y)

    @examples(1)
    def test_functions_of_a_probability_are_accurate_in_the_middle_and_the_tails(self):
        p = [*self.random.uniform(0, 1, 50), 1e-37, 1e-20, 0.5, 0.5 + 2**-20, 1 - 2**-24]
        references = {
            "ndtri": statistics.NormalDist().inv_cdf,
            "logit": lambda p: math.log(p / (1 - p)),
            "entr": lambda p: -p * math.log(p),
        }
        self.close(references, p)
        self.close({"ndtri": references["ndtri"]}, [*p, 1e-300, 1 - 2**-53], dtype="f8")

    def test_log_ndtr_is_accurate_where_ndtr_underflows(self):
        self.close({"log_ndtr": log_normal}, [-37, -14, -12.1, -11.9, -1, 0, 2])

    def test_the_ends_of_each_domain_are_scipys(self):
        inf, nan = math.inf, math.nan
        x, y = (
            xp.asarray(each, xp.float32)
            for each in ([0, 0, 0, 1, -1, 1, nan], [0, -1, nan, 0, 1, 1, 1])
        )
        expected = {
            "xlogy": [0, 0, nan, -inf, 0, 0, nan],
            "rel_entr": [0, inf, nan, inf, inf, 0, nan],
            "boxcox": [-inf, -inf, nan, 0, nan, 0, nan],
            "huber": [0, 0, nan, 0, inf, 0.5, nan],
        }
        results = together([getattr(xp.special, name) for name in expected], x, y)
        for result, values in zip(results, expected.values(), strict=True):
            self.same(result, np.array(values, "f4"))
        self.same(xp.special.erfinv(y), np.array([0, -inf, nan, 0, inf, inf, inf], "f4"))

    def test_every_function_can_be_pickled_by_name(self):
        functions = [xp.add, xp.clip, *(getattr(xp.special, name) for name in xp.special.__all__)]
        self.assertEqual(pickle.loads(pickle.dumps(functions)), functions)
