/* Lists the operators and functions of a formula, with the dtypes that each takes and gives. */
#ifndef KERNELS_MAP_OPERATIONS_H
#define KERNELS_MAP_OPERATIONS_H

#include "kernels/common/operand.h"

enum {
    OPERATION_MOST_ARGUMENTS = 3
};

/* Returns the dtype that the elements of an array have in a formula, which knows only one bool. */
static inline uint32_t dtype_of_values(uint32_t dtype)
{
    return dtype == MILLRACE_BOOL32 ? MILLRACE_BOOL : dtype;
}

typedef enum operation_kind {
    ARITHMETIC, /* the arguments are promoted to one dtype, and the result has it too */
    CHOICE,     /* the same, but the first argument is a condition */
    TEST,       /* the result is a bool */
    LOGIC,      /* so are the arguments */
    REAL_PART,  /* the result of a complex argument is real */
    PAIRING,    /* the result of real arguments is complex */
    CONVERSION, /* the result has the dtype that the function is named for */
    REDUCTION
} operation_kind;

typedef struct operation {
    /* A function's own, or for an operator one that no call can name. GLSL has it as op_NAME. */
    const char *name;
    uint32_t arity;
    uint32_t dtypes; /* the mask of those that it is computed in */
    /* For these dtypes GLSL has it in the math library, as millrace_NAME or millrace_cNAME. */
    uint32_t library_dtypes;
    operation_kind kind;
    /* For floats and complex numbers it needs more of that library than its algebraic parts. */
    bool is_transcendental;
    const char *symbol;   /* of an operator */
    const char *combines; /* of a reduction: the name of the operation that it repeats */
} operation;

/* Finds the function with the name that is `length` bytes long. Of several, it takes the one with
 * that many arguments. Returns NULL if there is no such name. */
const operation *operation_of_function(const char *name, size_t length, uint32_t arity);

/* Finds an operator or a function that is known to exist. */
const operation *operation_named(const char *name);

#endif
