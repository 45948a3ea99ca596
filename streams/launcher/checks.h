/* Declares the checks that refuse a bad command, which change nothing but the last error, and the
 * one that only warns. */
#ifndef STREAMS_LAUNCHER_CHECKS_H
#define STREAMS_LAUNCHER_CHECKS_H

#include "streams/launcher/command.h"

enum {
    ANY_ACCESS = MILLRACE_ACCESS_READ | MILLRACE_ACCESS_WRITE
};

/* Checks that a launch has as many arguments as its kernel, which is in `runs`, takes. */
millrace_status check_argument_count(const command *c);

/* Checks a launch's push values and its grid. */
millrace_status check_launch_values(const command *c);

/* Checks that a locked resource, which may be NULL, is this device's and still has handle `id`. */
millrace_status check_resource(const device *d, const handle_table *table, const resource *r,
                               uint64_t id);

/* Checks an argument's flags, among which `also_known` is allowed. `bound_to` is NULL unless the
 * argument is bound to a kernel's parameter. The message is meant to follow "argument 1". */
millrace_status check_argument_flags(const millrace_arg *arg, const parameter *bound_to,
                                     uint32_t also_known);

/* Checks a range against its parameter. The message is meant to follow "argument 1". */
millrace_status check_bound_range(const command *c, const parameter *p, uint64_t offset,
                                  uint64_t size);

/* Logs a warning if the `size` bytes of `bound`, which is argument `index` of a launch, do not fit
 * the shader's block. It does so once for each kernel and binding. */
void warn_of_misfit(const command *c, size_t index, const resource *bound, uint64_t size);

/* Returns `status`. If that is a failure, it puts the kernel's name before the last error. */
millrace_status blame_kernel(const command *c, millrace_status status);

/* Refuses a command that cannot join a conditional section. A launch's kernel has been found. */
millrace_status check_can_be_conditional(const command *c);

/* Refuses a bound launch of CUDA code that has a range too large for its twin. */
millrace_status check_twin_ranges(const command *c);

#endif
