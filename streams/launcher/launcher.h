/* Declares the launcher, which is the only way that work gets into a stream. */
#ifndef STREAMS_LAUNCHER_LAUNCHER_H
#define STREAMS_LAUNCHER_LAUNCHER_H

#include "streams/launcher/command.h"

/* Checks a command, orders it after all the work that it conflicts with, and records it in the
 * stream's open batch. It waits for the device only to get a free slot, or to free memory after
 * running out. The caller holds no lock.
 *
 * A stream that is recording a graph stores the command in its command list. It cannot store an
 * upload, a download or a graph launch as it is. For those this succeeds with nothing done and sets
 * `declined`, and the caller breaks the command down into ones that can be stored. A stream in a
 * conditional section makes the command conditional, and declines a graph launch in the same way.
 */
millrace_status launcher_try_queue(millrace_stream which, const command *c, bool *declined);

/* Queues a command of a kind that is never declined. */
static inline millrace_status launcher_queue(millrace_stream which, const command *c)
{
    bool declined;
    TRY(launcher_try_queue(which, c, &declined));
    INVARIANT(!declined);
    return MILLRACE_OK;
}

/* Checks a stream and a command's arguments, and queues nothing. Unless `verb` is NULL, it starts
 * the message for a bad argument. Unless `first_size` is NULL, it receives the size of the first
 * argument, with MILLRACE_WHOLE turned into a number. */
millrace_status launcher_check(millrace_stream which, const command *c, const char *verb,
                               uint64_t *first_size);

/* Frees what the launcher keeps in a stream that is being destroyed, or whose device is closing. */
void launcher_finish_stream(stream *s);

#endif
