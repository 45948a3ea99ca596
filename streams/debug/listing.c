/* Lists a device's live objects and unfinished work, for millrace_device_list. The listing is
 * copied first and shown afterwards, so the user's callback runs with no lock held. It submits
 * nothing and waits for no work, because the device may be lost or hung. */
#include "runtime/base/monitor.h"
#include "streams/core/device.h"
#include "streams/graph/graph.h"
#include "streams/launcher/prepared.h"
#include "streams/resources/kernel.h"
#include "streams/resources/resource.h"
#include "streams/resources/sampler.h"
#include "streams/sync/event.h"

#include <stdlib.h>
#include <string.h>

/* A stream's lock is held for microseconds, unless its holder is stuck in the driver. */
#define LOCK_PATIENCE_NS (1000 * MILLISECOND)

typedef struct row {
    millrace_item item;
    char label[HANDLE_LABEL_SIZE], stream[HANDLE_LABEL_SIZE];
} row;

typedef struct listing {
    row *rows;
    size_t count, room;
    bool out_of_memory;
    uint32_t stuck_streams;
} listing;

static void add_row(listing *l, millrace_item item)
{
    if (l->count == l->room) {
        size_t room = 2 * l->room + 64;
        row *grown = realloc(l->rows, room * sizeof *grown);
        l->out_of_memory |= !grown;
        if (!grown)
            return;
        l->rows = grown;
        l->room = room;
    }
    row *added = &l->rows[l->count++];
    *added = (row){.item = item};
    memcpy(added->label, item.label, strlen(item.label));
    if (item.stream)
        memcpy(added->stream, item.stream, strlen(item.stream));
}

static millrace_item live_item(const handle *object, uint64_t id)
{
    return (millrace_item){.state = MILLRACE_ITEM_LIVE,
                           .kind = handle_kind_name(object->table->kind),
                           .label = object->label,
                           .id = id,
                           .count = 1};
}

static void list_resources(listing *l, const device *d, const handle_table *table)
{
    for (handle *entry = NULL; (entry = handle_next(table, d->id, entry));) {
        resource *r = (resource *)entry;
        row copy = {0};
        spinlock_take(&r->lock);
        uint64_t id = atomic_load(&entry->id);
        bool alive = id != 0 && atomic_load(&entry->owner) == d->id;
        if (alive) {
            copy.item = live_item(entry, id);
            copy.item.size = r->size;
            copy.item.label = memcpy(copy.label, entry->label, sizeof copy.label);
        }
        spinlock_release(&r->lock);
        if (alive)
            add_row(l, copy.item);
    }
}

static void list_pinned_objects(listing *l, const device *d, const handle_table *table)
{
    for (handle *entry = NULL; (entry = handle_next(table, d->id, entry));) {
        uint64_t id = atomic_load(&entry->id);
        if (!handle_pin(entry, id))
            continue;
        bool shared = table == &kernel_table && atomic_load(&((kernel *)entry)->shared);
        if (atomic_load(&entry->owner) == d->id && !shared)
            add_row(l, live_item(entry, id));
        handle_unpin(entry);
    }
}

/* Adds a row for each kernel or graph in `uses`, and returns how many commands those stand for. */
static uint32_t list_launches(listing *l, millrace_item item, const runnable_use *uses,
                              uint32_t count)
{
    uint32_t commands = 0;
    for (const runnable_use *use = uses; use < uses + count; use++) {
        millrace_item each = item;
        each.label = use->what->handle.label;
        each.count *= use->launches;
        if (use->what->handle.table->kind == HANDLE_COMPILED_GRAPH) {
            list_launches(l, each, use->what->parts, use->what->part_count);
            each.kind = "replay";
            each.label = "";
        }
        add_row(l, each);
        commands += use->launches;
    }
    return commands;
}

static void list_batches(listing *l, stream *s)
{
    ticket last = stream_last_ticket(s);
    last.serial -= stream_has_failed(s);
    ticket_poll(stream_submitted_ticket(s));
    for (uint64_t serial = atomic_load(&s->progress.completed) + 1; serial <= last.serial;
         serial++) {
        const slot *batch = slots_get(s, serial);
        millrace_item item = {.state = batch->submitted_at ? MILLRACE_ITEM_IN_FLIGHT
                                                           : MILLRACE_ITEM_QUEUED,
                              .kind = "launch",
                              .stream = s->handle.label,
                              .batch = serial,
                              .count = 1};
        item.count = batch->command_count - list_launches(l, item, batch->uses, batch->use_count);
        item.kind = "transfer";
        item.label = "";
        if (item.count > 0)
            add_row(l, item);
    }
}

static void list_streams(listing *l, const device *d)
{
    for (stream *s = registry_first(d); s; s = s->next) {
        if (!mutex_lock_within(&s->lock, l->stuck_streams ? 0 : LOCK_PATIENCE_NS)) {
            l->stuck_streams++;
            continue;
        }
        uint64_t id = atomic_load(&s->handle.id);
        if (id != 0 && s->role != STREAM_INTERNAL)
            add_row(l, live_item(&s->handle, id));
        list_batches(l, s);
        uv_mutex_unlock(&s->lock);
    }
}

static millrace_status take_listing(listing *l, millrace_device which)
{
    const handle_table *const pinned[] = {&kernel_table, &prepared_table, &graph_table,
                                          &event_table, &sampler_table};
    handle *entry;
    TRY(device_pin_any_object(&device_table, which.id, &entry));
    const device *d = (device *)entry;
    list_streams(l, d);
    list_resources(l, d, &buffer_table);
    list_resources(l, d, &image_table);
    for (size_t i = 0; i < COUNT_OF(pinned); i++)
        list_pinned_objects(l, d, pinned[i]);
    handle_unpin(entry);
    return l->out_of_memory ? FAIL_HOST_MEMORY("a listing") : MILLRACE_OK;
}

millrace_status millrace_device_list(millrace_device which, millrace_item_callback callback,
                                     void *context)
{
    if (!callback)
        return FAIL_NULL(callback);
    listing l = {0};
    millrace_status status = take_listing(&l, which);
    for (size_t i = 0; status == MILLRACE_OK && i < l.count; i++) {
        row *each = &l.rows[i];
        each->item.label = each->label;
        each->item.stream = each->item.stream ? each->stream : NULL;
        callback(&each->item, context);
    }
    free(l.rows);
    if (status == MILLRACE_OK && l.stuck_streams > 0)
        return FAIL(MILLRACE_NOT_READY,
                    "the listing lacks %u of the streams, which calls are holding in the driver",
                    l.stuck_streams);
    return status;
}
