/* Generates the GLSL of a formula's own kernel. */
#ifndef KERNELS_MAP_SOURCE_H
#define KERNELS_MAP_SOURCE_H

#include "kernels/map/form.h"
#include "runtime/base/text_buffer.h"

/* Writes the kernel's whole source. The sizes of its workgroup, teams and unrolling are left to
 * specialization constants 0 to 3. */
void source_write(const form *shape, const compiled_formula *compiled, const adapter_traits *traits,
                  text_buffer *glsl);

#endif
