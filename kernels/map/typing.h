/* Adds values to a formula that is being compiled, and works out their dtypes. */
#ifndef KERNELS_MAP_TYPING_H
#define KERNELS_MAP_TYPING_H

#include "kernels/map/formula.h"

/* Each of these gives the number of the new value in `*made`. */

/* Adds a value as it is. */
millrace_status typing_add(compiled_formula *compiled, value v, uint16_t *made);

/* Adds an operation, of which `v` has the operation, the arguments and the column; and for a
 * conversion, the dtype. */
millrace_status typing_add_operation(compiled_formula *compiled, value v, uint16_t *made);

/* Gives a named value for one more use. A weak one is copied, since each use settles its own. */
millrace_status typing_use(compiled_formula *compiled, uint16_t named, uint16_t *made);

/* Makes a value that of an output. `*made` is what later statements see: the value as stored. */
millrace_status typing_set_output(compiled_formula *compiled, uint32_t output, uint16_t given,
                                  uint16_t *made);

#endif
