/* Connects each hook in core/hooks.h to the trace or the capture that observes it. */
#include "streams/debug/observers.h"

#include "streams/debug/capture/capture.h"
#include "streams/debug/capture/folder.h"
#include "streams/debug/trace_batches.h"

const observers debug_observers = {
    .ordered = trace_order,
    .command = trace_command,
    .submitting = trace_end_batch,
    .completed = trace_report_batch,
    .queue = capture_queue,
    .created = capture_new_resource,
    .event_recorded = capture_event_record,
    .event_awaited = capture_event_wait,
    .written_elsewhere = capture_note_external_writes,
    .work_lost = folder_note_lost_work,
};
