/* Makes the memory in which the workgroups of one launch combine their results, as tally.glsl
 * describes. That needs the trait `workgroups_share_memory`. */
#ifndef KERNELS_COMMON_TALLY_H
#define KERNELS_COMMON_TALLY_H

#include "kernels/common/call.h"

/* Makes a temporary binding with `counters` counters at 0, and room for `parts` parts of at most
 * `part_size` bytes. The parts start at tally_parts[counters]. */
millrace_status tally_create(call *c, uint64_t counters, uint64_t parts, uint32_t part_size,
                             millrace_arg *made);

#endif
