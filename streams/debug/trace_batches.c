/* Times the commands of a batch, for traces and profiles. A traced batch has a timestamp before
 * each command and one at its end. A command's time thus runs from when all earlier commands were
 * done until it is done too. The notes on a batch wait in its slot until it is complete. */
#include "streams/debug/trace_batches.h"

#include "streams/core/device.h"
#include "streams/launcher/counting.h"
#include "streams/trace/file.h"
#include "streams/trace/profile.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The batch's end needs a timestamp too, and so may a timed event. */
    MOST_COMMANDS = GPU_MOST_TIMESTAMPS - 2
};

typedef enum note_kind {
    NOTE_KERNEL,
    NOTE_TRANSFER,
    NOTE_BARRIER,
    NOTE_ORDER
} note_kind;

/* A note on one command, barrier or wait. Labels are copied, because their objects may be gone by
 * the time that the batch is complete. */
typedef struct trace_note {
    note_kind kind;
    unsigned listeners; /* the listeners that were running when the note was made */
    uint64_t call;
    uint64_t bytes;
    ticket earlier;
    /* The command's name, or the label of the stream that is waited for. */
    char name[HANDLE_LABEL_SIZE];
    char buffer[HANDLE_LABEL_SIZE];
} trace_note;

static void note_loss(millrace_status status, const char *reason)
{
    trace_file_note_loss(status, reason);
    profile_note_loss(status, reason);
}

static const char *label_of(const tracking *t)
{
    return t ? ((const resource *)((const char *)t - offsetof(resource, tracking)))->handle.label
             : "";
}

/* Adds a note to the open batch. Returns NULL if there is no memory for it. */
static trace_note *add_note(slot *open, note_kind kind, const char *name, const tracking *cause)
{
    if (open->note_count == open->note_capacity) {
        uint32_t capacity = open->note_capacity ? 2 * open->note_capacity : 64;
        trace_note *grown = realloc(open->notes, capacity * sizeof *grown);
        if (!grown) {
            note_loss(MILLRACE_ERROR_OUT_OF_MEMORY, "out of host memory");
            return NULL;
        }
        open->notes = grown;
        open->note_capacity = capacity;
    }
    trace_note *note = &open->notes[open->note_count++];
    *note = (trace_note){kind, atomic_load(&trace_listeners), .call = trace_current_call()};
    memcpy(note->name, name, strnlen(name, sizeof note->name - 1));
    memcpy(note->buffer, label_of(cause), strlen(label_of(cause)));
    return note;
}

static bool has_timestamps(const stream *s)
{
    return s->device->adapter->features.has[FEATURE_timestamps];
}

void trace_command(stream *s, const command *c, const tracking *barrier_cause)
{
    static const char *const names[] = {
        [COMMAND_COPY] = "copy",
        [COMMAND_FILL] = "fill",
        [COMMAND_UPLOAD] = "upload",
        [COMMAND_DOWNLOAD] = "download",
        [COMMAND_UPLOAD_IMAGE] = "upload",
        [COMMAND_DOWNLOAD_IMAGE] = "download",
        [COMMAND_COPY_TO_IMAGE] = "copy texels",
        [COMMAND_COPY_FROM_IMAGE] = "copy texels",
        [COMMAND_COPY_IMAGE] = "copy texels",
        [COMMAND_INITIALIZE_IMAGE] = "start image",
        [COMMAND_GRAPH_LAUNCH] = "replay", /* seen only if it raced with the trace's start */
    };
    slot *open = s->open;
    if (command_only_orders(c))
        return;
    if (barrier_cause)
        add_note(open, NOTE_BARRIER, "barrier", barrier_cause);
    trace_note *note;
    if (c->kind == COMMAND_LAUNCH || c->kind == COMMAND_CALLBACK)
        note =
            add_note(open, NOTE_KERNEL, c->runs ? c->runs->handle.label : c->callback.label, NULL);
    else
        note = add_note(open, NOTE_TRANSFER, names[c->kind],
                        c->runs ? NULL : c->bindings[0].access.on);
    if (!note)
        return;
    note->bytes = command_transfer_size(c);
    if (has_timestamps(s))
        gpu_timestamp_write(open->commands);
    if (open->command_count + 1 >= MOST_COMMANDS)
        atomic_store(&s->submit_requested, true);
}

void trace_order(stream *s, ticket earlier, const tracking *cause)
{
    slot *open = s->open;
    /* The label is copied before the ticket is checked. If the batch is still unfinished then, its
     * stream's entry cannot have passed to a new stream, so the label is the right one. */
    char label[HANDLE_LABEL_SIZE];
    stream_copy_label(earlier.stream, label);
    if (ticket_poll(earlier) != TICKET_SUBMITTED)
        return;
    for (uint32_t i = 0; i < open->note_count; i++) {
        const trace_note *old = &open->notes[i];
        if (old->earlier.stream == earlier.stream && old->earlier.serial >= earlier.serial &&
            strcmp(old->buffer, label_of(cause)) == 0)
            return;
    }
    trace_note *note = add_note(open, NOTE_ORDER, label, cause);
    if (note)
        note->earlier = earlier;
}

void trace_end_batch(stream *s)
{
    if (has_timestamps(s))
        s->open->last_timestamp = gpu_timestamp_write(s->open->commands);
}

static trace_event event_for(const trace_note *note, uint64_t start, uint64_t end)
{
    trace_event event = {note->kind == NOTE_KERNEL ? "kernel" : "transfer", note->name, start, end,
                         .details = {{"call", .number = note->call},
                                     {"buffer", .text = note->buffer},
                                     {"bytes", .number = note->bytes}}};
    if (note->kind == NOTE_BARRIER)
        event.category = "barrier";
    if (note->kind == NOTE_ORDER) {
        event.category = "order";
        event.name = "wait for stream";
        event.details[2] = (trace_detail){"stream", .text = note->name};
        event.details[3] = (trace_detail){"batch", .number = note->earlier.serial};
    }
    return event;
}

/* Writes a complete batch's events. `times` starts with the batch's start and ends with its end. If
 * the device has timestamps, each command's end stands between those. */
static void write_batch(stream *s, const slot *done, uint64_t *times, uint32_t count,
                        bool has_timestamp)
{
    const device *d = s->device;
    trace_place place = {&s->track, TRACE_HOST_PROCESS + 1 + d->handle.index, d->adapter->info.name,
                         s->handle.label};
    /* A correction of the clock must not make a stream's batches overlap. */
    uint64_t delay = larger(times[0], s->track.end) - times[0];
    for (uint32_t i = 0; i < count; i++)
        times[i] = has_timestamp ? times[i] + delay : larger(times[i], s->track.end);
    s->track.end = times[count - 1];
    trace_file_write(
        &place, &(trace_event){"batch", "batch", times[0], times[count - 1],
                               .details = {{"batch", .number = done->serial},
                                           {"commands", .number = done->command_count},
                                           {"queued_ns", NULL, times[0] - done->submitted_at},
                                           {"clock", .text = has_timestamp ? "device" : "host"}}});

    for (const trace_note *note = done->notes; note < done->notes + done->note_count; note++) {
        bool lasts = has_timestamp && note->kind <= NOTE_TRANSFER;
        trace_event event = event_for(note, times[0], lasts ? times[1] : 0);
        if (note->listeners & TRACE_TO_FILE)
            trace_file_write(&place, &event);
        if (note->kind == NOTE_KERNEL && note->listeners & TRACE_TO_PROFILE)
            profile_add(note->name, lasts ? times[1] - times[0] : 0);
        times += lasts;
    }
}

void trace_report_batch(stream *s, slot *done)
{
    uint64_t times[GPU_MOST_TIMESTAMPS], seen_at = slots_seen_complete_at(s, done);
    uint32_t count = done->last_timestamp + 1;
    millrace_status status =
        has_timestamps(s) ? gpu_timestamps_read(done->commands, 0, count, times) : MILLRACE_OK;
    if (!has_timestamps(s)) {
        write_batch(s, done, (uint64_t[]){done->submitted_at, seen_at}, 2, false);
    } else if (status == MILLRACE_OK) {
        trace_clock_convert(&s->device->trace_clock, times, count, done->submitted_at, seen_at);
        write_batch(s, done, times, count, true);
    } else {
        note_loss(status, status == MILLRACE_ERROR_DEVICE_LOST
                              ? "the device is lost"
                              : "no memory to read the device's clock with");
    }
    done->note_count = 0;
}
