/* Declares the life of the entries that hold a device's streams.
 *
 * A destroyed stream's entry passes to a later stream, together with its serials. The tickets that
 * buffers and events hold therefore stay valid without a reference count. The entry is first
 * vacant, and ready for use. If no stream comes it is made dormant, which frees all that it owns
 * and takes it out of the registry's list. */
#ifndef STREAMS_CORE_ENTRIES_H
#define STREAMS_CORE_ENTRIES_H

#include "streams/core/registry.h"

/* Gives a locked entry that is in the registry's list and has no unfinished work. */
millrace_status entries_take(device *d, bool exportable, stream **result);

/* Makes a locked entry dormant, if its stream is destroyed and all its work has been retired. */
void entries_make_dormant_if_unused(stream *s);

/* Gives the heap's free pages back to the system, if many entries have become dormant since it last
 * did. The C library would keep those that lie below any allocation that is still in use. */
void entries_trim_heap(registry *r);

/* Frees all the entries. The device must be idle or lost. */
void entries_finish(device *d);

#endif
