/* Holds the sweep's families of the calls that take views. */
#include "tests/platforms/drivers/sweep.h"

#include <stdio.h>

/* Returns matrices without gaps, at the start of a buffer. */
static millrace_view batch(millrace_buffer buffer, millrace_dtype type, uint64_t count,
                           uint64_t rows, uint64_t columns)
{
    return millrace_view_of((millrace_array){buffer, 0, type, 3, {count, rows, columns}});
}

static millrace_view line(millrace_buffer buffer, millrace_dtype type, uint64_t count)
{
    return millrace_view_of(millrace_vector(buffer, type, count));
}

/* Returns a view of the same shape, whose last two axes are stored the other way round. */
static millrace_view column_major(millrace_view view)
{
    view.strides[view.rank - 2] = 1;
    view.strides[view.rank - 1] = (int64_t)view.shape[view.rank - 2];
    return view;
}

static millrace_view reversed(millrace_view view)
{
    report(millrace_view_slice(&view, -1, -1, view.shape[view.rank - 1], -1));
    return view;
}

/* ---- Assign --------------------------------------------------------------------------------- */

void sweep_assign(void)
{
    static const uint64_t shapes[][3] = {{1, 2048, 2048}, {3, 100, 101}, {LONG / 16, 3, 5}};
    /* Conversions between 64-bit integers and floats take the most code. */
    const millrace_dtype sources[] = {dtype, MILLRACE_I64, MILLRACE_F64};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const uint64_t *s = shapes[i];
        EACH_CHOICE (choice, 3 * COUNT_OF(sources)) {
            millrace_view x = batch(inputs, sources[choice / 3], s[0], s[1], s[2]);
            x = choice % 3 == 0 ? x : column_major(x);
            report(millrace_assign(stream, batch(outputs, dtype, s[0], s[1], s[2]),
                                   choice % 3 == 1 ? x : reversed(x)));
        }
    }
}

/* ---- Evaluate ------------------------------------------------------------------------------- */

enum {
    MOST_INPUTS = 16,
    MOST_OUTPUTS = 8,
    EVERY = (1 << DTYPE_COUNT) - 1,
    INEXACT = FLOAT_DTYPES | COMPLEX_DTYPES
};

typedef struct formula_case {
    const char *text;
    uint32_t dtypes;
    unsigned inputs, outputs; /* which are named from "a" and from "s" on */
    unsigned reduced;         /* how many of the outputs, the last ones */
} formula_case;

static const formula_case formulas[] = {
    {"a + b", EVERY, 2, 1, 0},
    {"s = a * b + c * d + e * f + g * h; t = i * j + k * l - m * n + o * p", EVERY, 16, 2, 0},
    {"s = a + b; t = a - b; u = s * c; v = t * d; w = u + v; x = u - v; y = w * a; z = x * b",
     EVERY, 4, 8, 0},
    {"sin(a) * pow(b, c) + tanh(a) / sqrt(b) + log1p(c) * acos(a)", INEXACT, 3, 1, 0},
    {"tgamma(a) + erfc(b) * atan2(a, c) + a % b", FLOAT_DTYPES, 3, 1, 0},
    {"a ** b + (a // c ^ b % c) + (c << a)", INTEGER_DTYPES, 3, 1, 0},
    {"sum((a - b) * (a - b))", EVERY, 2, 1, 1},
    {"s = a + c * b; t = b - c * d; u = sum(t * t)", EVERY, 4, 3, 1},
    {"s = sum(exp(a) * cos(b)); t = product(a / b); u = sum(a * index())", INEXACT, 2, 3, 3},
    {"s = sum(a); t = sum(b); u = sum(c); v = sum(a * b); w = sum(a * c); x = sum(b * c);"
     "y = sum(a * a); z = product(c)",
     EVERY, 3, 8, 8}};

/* A choice is a layout of the inputs, and for a reduction also the axes that it runs over. */
enum {
    ALIGNED,
    UNALIGNED,
    TILED,
    MANY_AXES,
    LAYOUT_COUNT
};
enum {
    OVER_ALL,
    OVER_ROWS,
    OVER_COLUMNS,
    REDUCTION_COUNT
};

static void call_evaluate(const formula_case *f, unsigned choice)
{
    static const char names[][2] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l",
                                    "m", "n", "o", "p", "s", "t", "u", "v", "w", "x", "y", "z"};
    const millrace_array shape = {.dtype = dtype, .rank = 4, .shape = {2, 4, 128, 256}};
    const uint64_t count = 2 * 4 * 128 * 256;
    unsigned layout = choice % LAYOUT_COUNT, over = choice / LAYOUT_COUNT;
    millrace_variable given[MOST_INPUTS + MOST_OUTPUTS], *results = given + MOST_INPUTS;
    for (unsigned i = 0; i < COUNT_OF(given); i++) {
        bool is_input = i < MOST_INPUTS;
        millrace_array array = shape;
        array.buffer = is_input ? inputs : outputs;
        array.offset = is_input ? (layout == UNALIGNED) * i : (i - MOST_INPUTS) * count;
        for (unsigned axis = 0; i >= MOST_INPUTS + f->outputs - f->reduced && axis < 4; axis++) {
            if (over == OVER_ALL || (over == OVER_COLUMNS) == (axis == 3))
                array.shape[axis] = 1;
        }
        millrace_view view = millrace_view_of(array);
        if (is_input && layout == TILED && i % 2)
            view = column_major(view);
        for (unsigned axis = 0; is_input && layout == MANY_AXES && axis < 3; axis++)
            view.strides[axis] += 4 * (i + axis + 1);
        given[i] = (millrace_variable){names[i], view, 0};
    }
    printf("case\t\"%s\", choice %u\n", f->text, choice);
    report(millrace_evaluate(stream, results, f->outputs, f->text, given, f->inputs));
}

void sweep_evaluate(void)
{
    for (const formula_case *f = formulas; f < formulas + COUNT_OF(formulas); f++) {
        EACH_CHOICE (choice, LAYOUT_COUNT * (f->reduced ? REDUCTION_COUNT : 1)) {
            if (f->dtypes & DTYPE_BIT(dtype))
                call_evaluate(f, choice);
        }
    }
}

/* ---- Indexing and sorting ------------------------------------------------------------------- */

static void sweep_moves(void)
{
    bool can_add = can_compute(dtype_of_parts(dtype)) && dtype != MILLRACE_U8;
    /* Single elements, rows whose elements join into the widest words, and rows that do not. */
    for (uint64_t columns = 1; columns <= 16; columns = columns == 1 ? 3 : columns + 13) {
        millrace_view indexed = batch(outputs, dtype, 2, LONG / 16, columns);
        millrace_view moved = batch(more_outputs, dtype, 2, LONG / 8, columns);
        EACH_CHOICE (choice, 2) {
            millrace_view indices = line(inputs, choice ? MILLRACE_I64 : MILLRACE_U32, LONG / 8);
            report(millrace_gather(stream, moved, indexed, indices, 1, 0));
            report(millrace_scatter(stream, indexed, moved, indices, 1, 0));
            if (can_add)
                report(millrace_scatter_add(stream, indexed, moved, indices, 1, 0));
        }
    }
}

void sweep_index(void)
{
    sweep_moves();
    millrace_view x = line(inputs, dtype, LONG), out = line(outputs, dtype, LONG);
    millrace_view count = line(more_outputs, MILLRACE_U32, 1);
    report(millrace_select(stream, out, count, x, line(inputs, MILLRACE_I64, LONG)));
    if (DTYPE_BIT(dtype) & COMPLEX_DTYPES)
        return;
    EACH_CHOICE (choice, 2) {
        millrace_view places = line(outputs, choice ? MILLRACE_I64 : MILLRACE_U32, LONG);
        report(millrace_nonzero(stream, places, count, x));
        report(millrace_search_sorted(stream, places, x, x, choice));
    }
    for (uint64_t length = 32; length <= LONG; length *= 32) {
        millrace_view keys = batch(inputs, dtype, 1, LONG / length, length);
        millrace_view sorted = batch(outputs, dtype, 1, LONG / length, length);
        report(millrace_sort_axis(stream, sorted, keys, -1, 0));
        sorted.dtype = MILLRACE_U32;
        report(millrace_argsort(stream, sorted, keys, -1, 0));
    }
}

/* ---- Fourier transforms --------------------------------------------------------------------- */

void sweep_fft(void)
{
    /* Some powers of two are the longest that one pass takes, whichever those are. Then come each
     * odd radix, mixed ones, and primes of one pass and of several. */
    static const uint64_t lengths[] = {16,   256,  1024, 2048, 4096, 8192, LONG, 2187, 3375,
                                       2401, 1331, 2197, 1000, 5040, 101,  509,  1009, 65537};
    millrace_dtype real = dtype_of_parts(dtype);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        EACH_CHOICE (choice, 6) {
            uint64_t n = lengths[i], lines = 2 * LONG / n;
            bool from_real = choice / 2 == 1, to_real = choice / 2 == 2;
            millrace_view x =
                batch(inputs, from_real ? real : dtype, 1, lines, to_real ? n / 2 + 1 : n);
            millrace_view out =
                batch(outputs, to_real ? real : dtype, 1, lines, from_real ? n / 2 + 1 : n);
            millrace_fft_desc desc = {sizeof desc, .flags = to_real ? MILLRACE_FFT_INVERSE : 0};
            report(choice % 2 ? millrace_fft(stream, column_major(out), column_major(x), &desc)
                              : millrace_fft(stream, out, x, &desc));
        }
    }
}

/* ---- Dense solvers -------------------------------------------------------------------------- */

void sweep_solve(void)
{
    /* A factorization meets every panel that is shorter than its first. The last order is too tall
     * for the registers, at least in f64. */
    static const uint64_t orders[] = {4, 8, 16, 32, 64, 128, 256, LARGEST_ORDER};
    const millrace_view no_status = {0};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        uint64_t n = orders[i], count = n <= 256 ? 64 : 1;
        millrace_view a = batch(inputs, dtype, count, n, n), b = batch(inputs, dtype, count, n, 8);
        millrace_view x = batch(outputs, dtype, count, n, 8);
        report(millrace_cholesky(stream, batch(outputs, dtype, count, n, n), no_status, a, 0));
        report(millrace_solve(stream, x, no_status, a, b));
        report(millrace_solve_triangular(stream, x, no_status, a, b, 0));
    }
}
