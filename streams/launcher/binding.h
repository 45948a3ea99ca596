/* Binds a command: finds the resources that its arguments name, locks them and checks them. */
#ifndef STREAMS_LAUNCHER_BINDING_H
#define STREAMS_LAUNCHER_BINDING_H

#include "streams/launcher/command.h"

/* The arrays that one command's bindings are written to. They only grow, so a warm launch allocates
 * nothing. The struct's address also identifies the holder of the resources' spinlocks. */
typedef struct binding_storage {
    binding *bindings;
    gpu_descriptor *descriptors;
    size_t capacity;
} binding_storage;

/* Copies a bound command's arrays to `storage`, where they can be changed, and points it there. */
millrace_status binding_storage_take(binding_storage *storage, command *c);

void binding_storage_finish(binding_storage *storage);

/* Locks the command's resources. A command that is not yet bound is checked and bound in `storage`.
 * For one that was bound earlier, this checks that its resources are still alive. A command with a
 * `condition` gets that as one more binding. After a failure no resource is locked. */
millrace_status command_bind(binding_storage *storage, const device *d, command *c);

/* Unlocks the resources that command_bind locked. */
void command_unlock_resources(binding_storage *storage, const command *c);

#endif
