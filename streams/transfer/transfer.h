/* Declares the checks and the steps that transfers share. In each check, `verb` starts the message
 * of a refusal, as in "upload: `data` is NULL". */
#ifndef STREAMS_TRANSFER_TRANSFER_H
#define STREAMS_TRANSFER_TRANSFER_H

#include "streams/launcher/command.h"

/* Checks the pointer and the size that describe the host's side of a transfer. */
millrace_status transfer_check_host_memory(const char *verb, const void *data, uint64_t size);

/* Checks a stream, and that the arguments are ranges of its device's live resources. */
millrace_status transfer_check_arguments(const char *verb, millrace_stream on,
                                         const millrace_arg *args, size_t count);

/* Checks a stream and one buffer's range, and turns a size of MILLRACE_WHOLE into a number. */
millrace_status transfer_check_range(const char *verb, millrace_stream on, millrace_buffer which,
                                     uint64_t offset, uint64_t *size);

/* Queues an upload or a download, as `kind` says, of at most STAGING_CHUNK bytes. They lie in the
 * host's memory as `layout` says, and in the buffer with no gaps. */
millrace_status transfer_queue_staged(millrace_stream on, command_kind kind, millrace_buffer which,
                                      uint64_t offset, const void *host, pitched_layout layout);

/* Queues an upload or a download of any size, in chunks that fit the staging memory. */
millrace_status transfer_queue_chunks(millrace_stream on, command_kind kind, millrace_buffer which,
                                      uint64_t offset, const void *host, uint64_t size);

#endif
