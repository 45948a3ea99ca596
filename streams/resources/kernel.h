/* Defines a kernel: a compute pipeline with a handle. The batches that launch a kernel pin it, so
 * destroying one never waits. */
#ifndef STREAMS_RESOURCES_KERNEL_H
#define STREAMS_RESOURCES_KERNEL_H

#include "runtime/program.h"
#include "streams/core/slots.h"

typedef struct kernel {
    runnable base;
    program program;
    device *device;
    atomic_bool shared;
} kernel;

extern handle_table kernel_table;

/* Creates a kernel from the caller's description. A `shared` one lasts until its device is
 * closed. */
millrace_status kernel_create(device *d, const millrace_kernel_desc *given, bool shared,
                              millrace_kernel *result);

/* Loads the shader of a kernel that runs its CUDA code and has both, unless that is done. The
 * kernel and its device are pinned, and no lock is held. */
millrace_status kernel_load_twin(kernel *k);

#endif
