/* Declares how conditional commands are recorded, for a batch or for a compiled graph.
 *
 * Every such command becomes dispatches, which pass through a gate (core/gates.h) in one of two
 * ways. With conditionalRendering the device tests the word by itself, and a gate is only the
 * barrier that lets it see the word. Otherwise a gate is a kernel, which writes either the
 * commands' grids or empty ones, and the commands are indirect dispatches.
 *
 * For each command, the order is: gating_reserve, gating_pass, any barrier, and gating_encode. A
 * command that writes must go to gating_note_writes before the next passes a gate. */
#ifndef STREAMS_LAUNCHER_GATING_H
#define STREAMS_LAUNCHER_GATING_H

#include "streams/core/gates.h"
#include "streams/launcher/command.h"

/* Makes the device's kernels for conditional commands, unless it has them. No lock may be held. */
millrace_status gating_prepare(device *d);

/* Frees the kernels of a closing device. */
void gating_finish(device *d);

/* Returns the bytes that one binding of a conditional command is ordered by. They can be a few more
 * than it names, because the runtime's own kernels bind whole words from an aligned start. */
byte_access gating_claim(const command *c, size_t index);

/* Makes sure that gating_pass cannot fail for the command, which need not be bound yet. */
millrace_status gating_reserve(device *d, gates **set, const command *c);

/* Returns the GPU_BARRIER_... flags of the barrier that must come between gating_pass and the
 * command, or 0 if the command's gate is open and it needs none. */
unsigned gating_barrier(gates *set, const command *c);

/* Returns whether gating_pass would record a kernel, which reads the word and any indirect grid. */
static inline bool gating_runs_kernel(unsigned barrier_flags)
{
    return barrier_flags & GPU_BARRIER_INDIRECT;
}

/* Takes the command through its gate, which it opens if need be. Returns where the command's
 * dispatches find their grid, or all zero if the device tests the word by itself. */
gpu_descriptor gating_pass(gates *set, gpu_commands *commands, const command *c);

/* Records the command with the grid from gating_pass. `staging` is only for an upload. */
void gating_encode(gpu_commands *commands, const command *c, gpu_descriptor grid,
                   gpu_descriptor staging);

/* Closes the gates whose words the command writes. It need not be conditional. */
void gating_note_writes(gates *set, const command *c);

#endif
