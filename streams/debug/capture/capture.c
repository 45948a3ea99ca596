/* Intercepts each command, and writes it to the capture.
 *
 * A command is bound an extra time, to see what it touches. It is written before it is queued, so
 * that a command which crashes the program is in the capture. Work whose results the host can see
 * is waited for at once, so any later change in mapped memory must be the host's own write.
 *
 * For a conditional command the capture reads the word itself. It writes the command as an ordinary
 * step if it will run, and otherwise leaves it out. */
#include "streams/debug/capture/capture.h"

#include "runtime/base/process.h"
#include "runtime/base/text_json.h"
#include "streams/core/device.h"
#include "streams/debug/capture/launch.h"
#include "streams/debug/capture/steps.h"
#include "streams/launcher/binding.h"
#include "streams/launcher/checks.h"
#include "streams/launcher/launcher.h"
#include "streams/resources/lifetime.h"
#include "streams/sync/event.h"
#include "streams/transfer/host_access.h"

#include <stdlib.h>
#include <string.h>

/* A bound command, with a hold on each of its resources and a pin on its kernel. */
typedef struct held_command {
    work work;
    binding_storage storage;
    stream *stream;
    handle *pinned_kernel;
} held_command;

/* Binds the command and holds its objects. Returns false if it cannot, as for a bad command. */
static bool hold(held_command *h)
{
    command *c = &h->work.command;
    const device *d = h->stream->device;
    if (c->bound_on && c->bound_on != d)
        return false;
    if (c->kind == COMMAND_LAUNCH && !c->runs) {
        handle *entry;
        if (device_pin_object(d, &kernel_table, c->launch.kernel.id, &entry) != MILLRACE_OK)
            return false;
        h->pinned_kernel = entry;
        c->runs = (runnable *)entry;
        if (check_argument_count(c) != MILLRACE_OK)
            return false;
    }
    if (stream_is_conditional(h->stream)) {
        if (check_can_be_conditional(c) != MILLRACE_OK)
            return false;
        c->condition = &h->stream->condition;
    }
    if ((c->kind == COMMAND_LAUNCH && check_launch_values(c) != MILLRACE_OK) ||
        command_bind(&h->storage, d, c) != MILLRACE_OK)
        return false;
    for (const binding *each = c->bindings; each < c->bindings + c->binding_count; each++) {
        if (each->access.on)
            resource_begin_host_access(each->resource);
    }
    command_unlock_resources(&h->storage, c);
    return true;
}

static void drop_holds(const command *c)
{
    for (const binding *each = c->bindings; each < c->bindings + c->binding_count; each++) {
        if (each->access.on)
            resource_end_host_access(each->resource);
    }
}

/* Brings the shadow copy of a mapped range up to date. Unless `verb` is NULL, it adds a "write" or
 * an "expect" step for the bytes that had changed. */
static void catch_up(const work *w, size_t index, const char *verb)
{
    const binding *bound = &w->command.bindings[index];
    unsigned char *shadow = work_resource(w, index)->shadow;
    const unsigned char *mapped = bound->resource->memory.mapped;
    uint64_t begin = bound->access.begin, end = bound->access.end;
    if (!shadow || memcmp(shadow + begin, mapped + begin, end - begin) == 0)
        return;
    while (begin < end && shadow[begin] == mapped[begin])
        begin++;
    while (begin < end && shadow[end - 1] == mapped[end - 1])
        end--;
    memcpy(shadow + begin, mapped + begin, end - begin);
    if (verb)
        steps_add_bytes(w, index, verb, shadow + begin, begin, end);
}

/* Declares the command's objects that the capture has not seen yet, and writes what the host has
 * changed in their mapped memory. */
static bool declare_objects(const work *w)
{
    const command *c = &w->command;
    for (size_t i = 0; i < c->binding_count; i++) {
        if (!c->bindings[i].access.on)
            continue;
        if (!captured_resource(&c->bindings[i]))
            return false;
        catch_up(w, i, "write");
    }
    return !c->runs || captured_kernel((const kernel *)c->runs);
}

static bool writes_mapped_memory(const binding *bound)
{
    return bound->access.on && bound->access.write &&
           bound->resource->memory_kind != GPU_MEMORY_DEVICE;
}

static void add_steps(const work *w)
{
    if (w->command.kind == COMMAND_LAUNCH)
        steps_add_launch(w);
    else
        steps_add_transfer(w);
}

/* Waits for a command whose results the host can see, and adds "expect" steps for them. */
static void add_results(const held_command *h)
{
    const command *c = &h->work.command;
    bool for_host = command_is_download(c);
    for (size_t i = 0; i < c->binding_count; i++)
        for_host |= writes_mapped_memory(&c->bindings[i]);
    if (!for_host)
        return;
    if (ticket_synchronize(stream_flush(h->stream), MILLRACE_FOREVER) != MILLRACE_OK) {
        folder_note_lost_work();
        return;
    }
    if (command_is_download(c))
        add_steps(&h->work);
    for (size_t i = 0; i < c->binding_count; i++) {
        if (writes_mapped_memory(&c->bindings[i]))
            catch_up(&h->work, i, c->kind == COMMAND_UPLOAD ? NULL : "expect");
    }
}

static millrace_status queue_on_host(millrace_stream host, const void *c)
{
    return launcher_queue(host, c);
}

/* Returns whether a conditional command will run, and takes its word off its bindings. The word is
 * read through its binding, because a graph may have the last hold on its buffer. */
static bool settle_condition(device *d, command *c)
{
    uint32_t word = 0;
    size_t last = --c->binding_count;
    c->conditional = false;
    command download = {
        COMMAND_DOWNLOAD,
        .staged = {.host = &word, .layout = {sizeof word, sizeof word, sizeof word, 1, 1}},
        .bound_on = d,
        .bindings = &c->bindings[last],
        .descriptors = &c->descriptors[last],
        .binding_count = 1};
    if (host_access_run(d, queue_on_host, &download) == MILLRACE_OK)
        return word != 0;
    folder_note_gap("a conditional command is left out: its word could not be read");
    return false;
}

static millrace_status add_and_queue(held_command h, millrace_stream on, const command *c,
                                     bool *declined)
{
    bool runs = !h.work.command.conditional || settle_condition(h.stream->device, &h.work.command);
    if (!runs || !declare_objects(&h.work))
        return launcher_try_queue(on, c, declined);
    folder_mark before = folder_position();
    if (!command_is_download(c))
        add_steps(&h.work);
    millrace_status status = launcher_try_queue(on, c, declined);
    if (status == MILLRACE_OK && !*declined)
        add_results(&h);
    else
        folder_rewind(before);
    return status;
}

static millrace_status queue_locked(millrace_stream on, const command *c, bool *declined)
{
    held_command h = {.work.command = *c};
    TRY(stream_enter(on, &h.stream));
    /* A graph's commands are captured when the graph is launched, not while it is recorded. */
    bool recording = h.stream->recording, bound = !recording && hold(&h);
    h.work.stream = bound ? captured_stream(h.stream) : NULL;
    device *d = stream_leave_for_device(h.stream);
    millrace_status status =
        bound ? add_and_queue(h, on, c, declined) : launcher_try_queue(on, c, declined);
    if (bound)
        drop_holds(&h.work.command);
    else if (!recording && status == MILLRACE_OK && !*declined)
        folder_note_gap("a command is left out: there was no memory to look at it");
    if (h.pinned_kernel)
        handle_unpin(h.pinned_kernel);
    binding_storage_finish(&h.storage);
    handle_unpin(&d->handle);
    return status;
}

millrace_status capture_queue(millrace_stream on, const command *c, bool *declined)
{
    TRY(process_check());
    bool has_steps = !command_is_empty(c) && !command_only_orders(c) &&
                     c->kind != COMMAND_INITIALIZE_IMAGE && c->kind != COMMAND_CALLBACK;
    hooks_inside_capture = true;
    folder_lock();
    millrace_status status =
        has_steps ? queue_locked(on, c, declined) : launcher_try_queue(on, c, declined);
    if (c->kind == COMMAND_CALLBACK && status == MILLRACE_OK)
        folder_note_gap("the commands of millrace_vulkan_record are left out");
    folder_unlock();
    hooks_inside_capture = false;
    return status;
}

static millrace_status queue_zeros(millrace_stream host, const void *which)
{
    return millrace_fill(host, *(const millrace_buffer *)which, 0, MILLRACE_WHOLE, "", 1);
}

static millrace_status clear(resource *r)
{
    uint64_t id = atomic_load(&r->handle.id);
    if (r->kind != RESOURCE_IMAGE)
        return host_access_run(r->device, queue_zeros, &(millrace_buffer){id});
    void *zeros = calloc(r->size, 1);
    millrace_status status =
        zeros ? millrace_image_write((millrace_image){id}, NULL, zeros, r->size, NULL)
              : MILLRACE_ERROR_OUT_OF_MEMORY;
    free(zeros);
    return status;
}

/* The replay's buffers start as zeros, and a program may read bytes that it never wrote. */
void capture_new_resource(resource *r)
{
    hooks_inside_capture = true;
    millrace_status status = r->kind == RESOURCE_IMPORTED_BUFFER ? MILLRACE_OK : clear(r);
    hooks_inside_capture = false;
    if (status == MILLRACE_OK)
        return;
    folder_lock();
    folder_note_gap("the first contents of \"%s\" are unknown: clearing it failed with %s",
                    r->handle.label, millrace_status_name(status));
    folder_unlock();
}

void capture_note_external_writes(void)
{
    folder_lock();
    folder_note_gap("what another API wrote to shared buffers is unknown");
    folder_unlock();
}

static void add_event_step(const stream *s, millrace_event which, bool recorded)
{
    handle *entry;
    if (device_pin_object(s->device, &event_table, which.id, &entry) != MILLRACE_OK)
        return;
    captured *record = captured_find(entry, which.id);
    if (record && recorded && !*record->name)
        captured_name(record, entry->label);
    handle_unpin(entry);
    /* A wait for an event that was never recorded orders nothing. */
    if (!record || !*record->name)
        return;
    const char *stream_name = captured_stream(s);
    text_buffer *to = folder_begin_step();
    text_put(to, recorded ? "\"record\": " : "\"wait\": ");
    text_json_print(to, record->name);
    steps_end(to, stream_name);
}

static void capture_event(millrace_event which, millrace_stream on, bool recorded)
{
    stream *s;
    folder_lock();
    if (stream_enter(on, &s) == MILLRACE_OK) {
        add_event_step(s, which, recorded);
        stream_leave(s, MILLRACE_OK);
    }
    folder_unlock();
}

void capture_event_record(millrace_event which, millrace_stream on)
{
    capture_event(which, on, true);
}

void capture_event_wait(millrace_event which, millrace_stream on)
{
    capture_event(which, on, false);
}
