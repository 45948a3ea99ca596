/* Declares how the device copies and fills bytes. A large transfer runs as a kernel. Within the
 * device that is 3 to 5 times as fast as a transfer command, and over the bus it overlaps with
 * other streams' kernels, which a transfer command does not. The choice makes no difference to
 * ordering. */
#ifndef STREAMS_LAUNCHER_DEVICE_COPY_H
#define STREAMS_LAUNCHER_DEVICE_COPY_H

#include "streams/launcher/command.h"

/* Makes the copy and fill kernels, the first time that a transfer is large enough to use them. No
 * lock may be held. */
millrace_status device_copy_prepare(millrace_stream on, uint64_t size);

typedef struct device_copy {
    gpu_descriptor to;
    gpu_descriptor from; /* for a copy */
    uint32_t word;       /* for a fill */
    bool is_fill;
    bool over_bus; /* One side is in the host's memory. */
} device_copy;

/* Returns whether one side of a bound transfer is in the host's memory. */
bool device_copy_crosses_bus(const command *c);

/* Returns the grid for a kernel whose workgroups take turns at this many tiles of a transfer. */
millrace_grid device_copy_grid(uint64_t tiles, bool over_bus);

/* Describes a bound copy or fill. */
device_copy device_copy_describe(const command *c);

/* Records the copy or the fill, as dispatches, transfer commands or both. */
void device_copy_encode(const device *d, gpu_commands *commands, device_copy what);

/* Returns the nanoseconds that a bound transfer is expected to take. */
float device_copy_cost(const command *c);

/* Frees the kernels of a closing device. */
void device_copy_finish(device *d);

#endif
