/* Writes the values of a compiled formula as GLSL, for any kernel that computes them. */
#ifndef KERNELS_MAP_VALUES_H
#define KERNELS_MAP_VALUES_H

#include "kernels/map/formula.h"
#include "runtime/base/text_buffer.h"

/* Returns the GLSL type that a dtype is computed in. */
const char *values_type(uint32_t dtype);

/* Writes the functions that the formula's values need on this device. It must follow
 * numbers.glsl. */
void values_write_functions(const compiled_formula *compiled, const adapter_traits *traits,
                            text_buffer *glsl);

/* Writes a statement for each value that is `needed`, which declares value N as vN. Before that the
 * kernel must have declared input I as inputI, each use of number I as numberI_DTYPE, and the
 * result of reduction R as reducedR. */
void values_write(const compiled_formula *compiled, const bool *needed, text_buffer *glsl);

/* Writes an expression that converts value number `which` to a dtype. f16 and bf16 are not yet
 * rounded. */
void values_write_as(const compiled_formula *compiled, uint32_t which, uint32_t dtype,
                     text_buffer *glsl);

/* Writes the name of the function that does an operation in a dtype. */
void values_write_function(const operation *o, uint32_t dtype, text_buffer *glsl);

#endif
