/* Lets the scratch buffers of one recording share memory.
 *
 * A buffer is scratch if it was created for the recording stream, only the recording has used it,
 * and it has been destroyed. Nobody can see its contents then, so a later buffer of the recording
 * may take over its resource. The graph orders the two uses as it does any that conflict. */
#ifndef STREAMS_LAUNCHER_SCRATCH_H
#define STREAMS_LAUNCHER_SCRATCH_H

#include "streams/launcher/command_list.h"

/* Does what buffer_allocate does, but draws on and adds to the scratch buffers of `desc->stream` if
 * that is recording. */
millrace_status scratch_allocate(device *d, const millrace_buffer_desc *desc, resource **result,
                                 millrace_buffer *made);

/* Ends the sharing, before the list is compiled. If a resource's last buffer has turned out not to
 * be scratch, the commands of its earlier buffers are given new memory. No lock may be held. */
millrace_status scratch_settle(command_list *list);

#endif
