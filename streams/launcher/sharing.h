/* Declares the launcher's part in sharing resources with another API or with the application. */
#ifndef STREAMS_LAUNCHER_SHARING_H
#define STREAMS_LAUNCHER_SHARING_H

#include "streams/core/device.h"
#include "streams/launcher/command.h"

/* Returns whether a command could fail either of the next two checks. */
static inline bool sharing_needs_checks(const device *d)
{
    return __builtin_expect(atomic_load_explicit(&d->shares_with_application, memory_order_relaxed),
                            0);
}

/* Refuses a bound command that a wrapped resource's usage or size does not allow.
 * `in_section` says that it will run in a conditional section, where transfers move whole words. */
millrace_status sharing_check_uses(const command *c, bool in_section);

/* Refuses a command that is about to run, if one of its locked resources is on the wrong side. */
millrace_status sharing_check_sides(const command *c);

/* Makes room for an acquire in the open batch, or says that it needs a new batch. */
millrace_status sharing_reserve_acquire(stream *s, const command *c, bool *fits);

/* Records a handover whose claims have been published, and submits the batch if that is due. Only
 * the stream is locked. */
void sharing_hand_over(stream *s, const command *c);

#endif
