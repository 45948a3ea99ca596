/* Checks the arrays of a call, against their buffers and against each other, and works out how each
 * is bound to a kernel.
 *
 * An array may start at any element, but a storage buffer binding must start at an aligned byte. So
 * the binding starts at or before the array's first element, and the kernel gets that element's
 * index as a push constant, named `first` or `NAME_first`. */
#ifndef KERNELS_COMMON_OPERAND_H
#define KERNELS_COMMON_OPERAND_H

#include "kernels/common/traits.h"
#include "runtime/base/dtype.h"

/* Sets of dtypes, as masks of DTYPE_BIT. */
enum {
    INDEX_DTYPES = DTYPE_BIT(MILLRACE_I32) | DTYPE_BIT(MILLRACE_U32),
    /* Those of the indices and counts that sorting, indexing and reductions take and give. */
    POSITION_DTYPES = INDEX_DTYPES | DTYPE_BIT(MILLRACE_I64) | DTYPE_BIT(MILLRACE_U64),
    NUMBER_DTYPES = FLOAT_DTYPES | INDEX_DTYPES,
    ALL_DTYPES = DTYPE_BIT(DTYPE_COUNT) - 1,
    /* Added to such a mask by a call that can cut its work into pieces (pieces.h). */
    ANY_SIZE = 1 << 30
};

/* Returns the dtype that kernels compute in: f32 for f16 and bf16, and otherwise `dtype` itself. */
static inline uint32_t dtype_widened(uint32_t dtype)
{
    return DTYPE_BIT(dtype) & NARROW_DTYPES ? MILLRACE_F32 : dtype;
}

/* An array that has been checked and is ready to bind. */
typedef struct operand {
    const char *name; /* of the parameter, for messages */
    millrace_array array;
    uint64_t count;           /* how many elements it has */
    uint64_t span;            /* elements from its first to its last, with any gaps between them */
    uint64_t leading, stride; /* from row to row, and matrix to matrix; 0 after operand_init */
    millrace_arg arg; /* its binding; that of an empty array has size 0, which no launch takes */
    uint32_t first;   /* its first element's index in the binding; `first` + `span` fits 32 bits */
    bool needs_cutting; /* its binding is past the device's limit, which only ANY_SIZE allows */
} operand;

/* Fills in an operand, after checking that the array lies in its buffer, fits in one binding, and
 * has one of the dtypes in the mask `dtypes`. With ANY_SIZE in the mask, it need not fit. */
millrace_status operand_init(operand *o, const adapter_traits *traits, const char *name,
                             millrace_array array, uint32_t dtypes);

/* Like operand_init, for matrices that have `leading` elements from one row to the next and
 * `stride` from one matrix to the next. For either, 0 stands for the distance with no gaps. */
millrace_status operand_init_strided(operand *o, const adapter_traits *traits, const char *name,
                                     millrace_array array, uint32_t dtypes, uint64_t leading,
                                     uint64_t stride);

/* Like operand_init, for a view. The operand's offset becomes that of the view's lowest element.
 * Calls use this through strided.h. */
millrace_status operand_init_view(operand *o, const adapter_traits *traits, const char *name,
                                  const millrace_view *view, uint32_t dtypes);

/* Sets `arg`, `first` and `needs_cutting` from the operand's offset and span. */
void operand_bind(operand *o, const adapter_traits *traits);

/* Returns the longest span of the dtype that fits in one binding wherever it starts. */
uint64_t operand_most_span(const adapter_traits *traits, uint32_t dtype);

/* Fails unless a temporary vector of `dtype`, with an element for each of the operand's, fits in
 * one binding. */
millrace_status operand_check_copy_fits(const adapter_traits *traits, const operand *o,
                                        uint32_t dtype);

/* A string that can be returned by value. */
typedef struct operand_text {
    char text[256];
} operand_text;

/* Returns an operand's name, dtype and shape for a message, as in "`x` (f32 [3, 4])". */
operand_text operand_describe(const operand *o);

/* Sets the last error to "`one` (...) does not fit `other` (...): `rule`". FAIL_MISMATCH does that
 * and gives the status to return. */
void operand_set_mismatch_error(const operand *one, const operand *other, const char *rule);
#define FAIL_MISMATCH(one, other, rule) \
    (operand_set_mismatch_error(one, other, rule), MILLRACE_ERROR_INVALID_ARGUMENT)

/* Fails, naming both operands, unless they have the same dtype. */
millrace_status operand_check_same_dtype(const operand *one, const operand *other);

/* Fails, naming both operands, unless they have the same rank and the same length on each axis. */
millrace_status operand_check_same_shape(const operand *one, const operand *other);

/* Returns the length of the axis that is `back` before the last. As broadcasting has it, an axis
 * that the operand lacks has length 1. */
static inline uint64_t extent_from_end(const operand *o, uint32_t back)
{
    return back < o->array.rank ? o->array.shape[o->array.rank - 1 - back] : 1;
}

/* Fails, naming both operands, unless `in` broadcasts to the shape of `out`. */
millrace_status operand_check_broadcast(const operand *in, const operand *out);

/* Fails unless `out` has the dtype of `in`, or the dtype that `in` is computed in. */
millrace_status operand_check_result_dtype(const operand *out, const operand *in);

/* An array seen as three axes, [outer, length, inner]. `length` is the product of its axes from
 * `begin` up to but not including `end`; `outer` is that of those before, `inner` of those
 * after. */
typedef struct axis_split {
    uint32_t begin, end;
    uint64_t outer, length, inner;
} axis_split;

/* Splits an operand around the axis that the user named, which counts from either end or is
 * MILLRACE_ALL_AXES. Fails if there is no such axis. */
millrace_status operand_split(const operand *o, int32_t axis, axis_split *split);

/* Fails if the two operands share a byte. With `in_place`, it also allows them to be exactly the
 * same elements. */
millrace_status operand_check_no_overlap(const operand *out, const operand *in, bool in_place);

/* Fails with the message for two operands that overlap. */
millrace_status operand_fail_overlap(const operand *out, const operand *in, bool in_place);

#endif
