/* Declares how a capture's files are written. The caller holds the folder's lock, unless a comment
 * says otherwise. A failure to write ends the capture and makes later calls do nothing, so callers
 * need not check for one. */
#ifndef STREAMS_DEBUG_CAPTURE_FOLDER_H
#define STREAMS_DEBUG_CAPTURE_FOLDER_H

#include "runtime/base/hash.h"
#include "runtime/base/status.h"
#include "runtime/base/text_buffer.h"

/* Counts a device that has opened. The first one starts the capture, if the environment asks for
 * one. This takes the lock itself. */
void folder_device_opened(const millrace_adapter_info *info);

/* Counts a device that has closed. The capture is complete whenever none is open. This takes the
 * lock itself. */
void folder_device_closed(void);

/* Has the manifest say that some queued work did not run. This needs and takes no lock. */
void folder_note_lost_work(void);

void folder_lock(void);
void folder_unlock(void);

/* Ends the capture. What it holds so far stays, and the manifest says that it is not complete. */
void folder_fail(const char *cause);

/* Says in the manifest that something could not be captured. Each text appears once. */
PRINTF_LIKE(1) void folder_note_gap(const char *format, ...);

typedef struct resource_path {
    char text[sizeof "resources/" + 2 * sizeof(digest)];
} resource_path;

/* Stores bytes in a file named after their SHA-256, and returns its path within the folder. */
resource_path folder_store(const void *data, uint64_t size);

/* Starts a step, and returns the buffer to print its members to. Only one step is open at a
 * time. */
text_buffer *folder_begin_step(void);
void folder_end_step(void);

/* A position in the batch file. folder_rewind takes back the steps that were added after it. */
typedef struct folder_mark {
    uint64_t size, step_count;
} folder_mark;

folder_mark folder_position(void);
void folder_rewind(folder_mark to);

#endif
