/* Copies and fills. A large one runs as a kernel, which is 3 to 5 times as fast as a GPU's transfer
 * commands. Ordering never sees the difference. */
#ifndef STREAMS_MOVER_H
#define STREAMS_MOVER_H

#include "streams/command.h"

/* Makes the kernels, the first time that a transfer is large enough. No lock is held. */
millrace_status mover_prepare(millrace_stream on, uint64_t size);

/* Records a bound copy or fill. */
void mover_encode(const device *d, gpu_commands *commands, const command *c);

void mover_finish(device *d);

#endif
