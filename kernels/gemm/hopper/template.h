/* Expands the directives in PTX source. NVIDIA's driver has no preprocessor, and PTX can name its
 * registers only one by one, so unrolled code needs loops that run before the compiler does.
 *
 * A directive has a line to itself. An EXPRESSION is C's integer arithmetic on numbers and names.
 *
 *   #define NAME TEXT        gives a name to a word
 *   #let NAME EXPRESSION     gives a name to a number
 *   #if EXPRESSION           keeps the lines up to its #else or #end, if that is not 0
 *   #for NAME EXPRESSION     repeats the lines up to its #end, with NAME from 0 to below that
 *   #macro NAME PARAMETER... names the lines up to its #end; it may stand anywhere in the source
 *   #use NAME WORD...        inserts a macro, with a word for each of its parameters
 *
 * In any line, ${NAME} is replaced by what it names, and ${EXPRESSION} by its value. Inner ones are
 * replaced first, as in ${${input}_BYTES}. A name lasts to the end of its loop's round or macro. */
#ifndef KERNELS_GEMM_HOPPER_TEMPLATE_H
#define KERNELS_GEMM_HOPPER_TEMPLATE_H

#include "runtime/base/text_buffer.h"

#include <stdbool.h>

/* Writes the expansion of `source`, whose lines all end with a newline, without its comments. The
 * source is the library's own, so a mistake in it is a broken invariant. */
void template_expand(const char *source, text_buffer *output);

/* Tells whether `source` defines the macro. */
bool template_has_macro(const char *source, const char *name);

#endif
