/* What stream transfers and host accesses have in common. */
#ifndef STREAMS_TRANSFER_H
#define STREAMS_TRANSFER_H

#include "millrace.h"

/* Checks the caller's side of a transfer. `verb` starts the message. */
millrace_status transfer_check_host_memory(const char *verb, const void *data, uint64_t size);

#endif
