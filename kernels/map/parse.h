/* Parses the text of a formula. */
#ifndef KERNELS_MAP_PARSE_H
#define KERNELS_MAP_PARSE_H

#include "kernels/map/formula.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* Adds the text's values to a formula that has only its inputs yet, and sets its outputs and the
 * indices of its summary. */
millrace_status parse_formula(compiled_formula *compiled);

#endif
