/* Records bound commands into a Vulkan command buffer, for a batch or for a compiled graph.
 * Conditional commands are recorded by gating.h instead. */
#ifndef STREAMS_LAUNCHER_ENCODE_H
#define STREAMS_LAUNCHER_ENCODE_H

#include "streams/launcher/command.h"

/* Records a command that is not staged and does not only order. */
void command_encode(const device *d, gpu_commands *commands, const command *c);

/* Records an upload or a download as a copy from or to `staging`, where its bytes have no gaps. */
void command_encode_staged(const device *d, gpu_commands *commands, const command *c,
                           gpu_descriptor staging);

#endif
