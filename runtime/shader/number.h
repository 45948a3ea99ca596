/* Numbers as a shader stores them: the bits of a dtype, with those past its width zero. */
#ifndef RUNTIME_SHADER_NUMBER_H
#define RUNTIME_SHADER_NUMBER_H

#include "runtime/shader/module.h"

const char *number_type_name(millrace_dtype dtype);

uint64_t number_truncate(millrace_dtype dtype, uint64_t bits);

/* Reads the bits as signed, whatever the dtype's own sign. */
int64_t number_sign_extend(millrace_dtype dtype, uint64_t bits);

double number_to_double(millrace_dtype dtype, uint64_t bits);

/* Floats are rounded to the nearest. Returns false if the value does not fit. */
bool number_from_double(millrace_dtype dtype, double value, uint64_t *bits);

/* The bits of a scalar OpConstant... or OpSpecConstant... instruction. */
uint64_t number_of_literal(millrace_dtype dtype, instruction at);

#endif
