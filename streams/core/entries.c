/* Makes, reuses and frees the entries that hold a device's streams. */
#include "streams/core/entries.h"

#include "streams/core/device.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LOOKS = 16,     /* how many vacant entries a new stream tries, which may all be busy */
    WORTH_TRIMMING = 256 /* this many streams took over 10 MiB */
};

/* What an entry has only while it is not dormant. */
typedef struct stream_storage {
    slot slots[MOST_SLOTS];
    char failure_text[FAILURE_TEXT_SIZE];
} stream_storage;

/* Gives a locked entry its storage, or takes it away. */
static void set_storage(stream *s, stream_storage *storage)
{
    slot *old = s->slots;
    if (old)
        slots_finish(s);
    s->open = NULL;
    s->slots = storage ? storage->slots : NULL;
    spinlock_take(&s->failure_lock);
    s->failure_text = storage ? storage->failure_text : "";
    spinlock_release(&s->failure_lock);
    free(old);
}

static void free_entry(stream *s)
{
    set_storage(s, NULL);
    gpu_timeline_destroy(s->device->gpu, &s->progress.timeline);
    gpu_timeline_destroy(s->device->gpu, &s->signal);
    handle_give_back(&s->handle);
}

/* Makes a dormant entry. */
static millrace_status make_entry(device *d, bool exportable, stream **result)
{
    handle *entry;
    TRY(handle_take(&stream_table, &entry));
    stream *s = *result = (stream *)entry;
    memset(&s->device, 0, sizeof *s - offsetof(stream, device));
    s->device = d;
    s->exportable = exportable;
    s->slot_count = DEFAULT_SLOT_COUNT;
    s->progress.timeline_users = TIMELINE_IS_GONE | (exportable ? TIMELINE_IS_KEPT : 0);
    return MILLRACE_OK;
}

/* A new semaphore starts at 0 and not at the entry's serial. That does no harm, because no one asks
 * the device about work that is known to be complete. */
static millrace_status wake(stream *s)
{
    progress *p = &s->progress;
    if (!p->timeline.native)
        TRY(s->exportable ? gpu_timeline_create_exportable(s->device->gpu, &p->timeline)
                          : gpu_timeline_create(s->device->gpu, &p->timeline));
    atomic_fetch_and(&p->timeline_users, ~(uint32_t)TIMELINE_IS_GONE);
    stream_storage *storage = calloc(1, sizeof *storage);
    if (!storage)
        return FAIL_HOST_MEMORY("a stream");
    set_storage(s, storage);
    return MILLRACE_OK;
}

static void append(registry *r, linked_list *list, stream *s)
{
    spinlock_take(&r->lock);
    list_append(list, &s->unused);
    spinlock_release(&r->lock);
}

static stream *take_last(registry *r, linked_list *list)
{
    spinlock_take(&r->lock);
    stream *s = LIST_ITEM(list->last, stream, unused);
    if (s)
        list_remove(list, &s->unused);
    spinlock_release(&r->lock);
    return s;
}

/* Puts a dormant entry, or else a new one, at the head of the list. It is given locked. */
static millrace_status add_entry(device *d, bool exportable, stream **result)
{
    registry *r = &d->registry;
    stream *s = take_last(r, &r->dormant[exportable]);
    bool was_dormant = s != NULL;
    if (!was_dormant)
        TRY(make_entry(d, exportable, &s));
    uv_mutex_lock(&s->lock);
    millrace_status status = wake(s);
    if (status != MILLRACE_OK) {
        uv_mutex_unlock(&s->lock);
        if (was_dormant)
            append(r, &r->dormant[exportable], s);
        else
            free_entry(s);
        return status;
    }
    spinlock_take(&r->lock);
    r->change_count += was_dormant;
    s->previous = NULL;
    s->next = registry_first(d);
    if (s->next)
        s->next->previous = s;
    atomic_store(&r->first, s);
    spinlock_release(&r->lock);
    *result = s;
    return MILLRACE_OK;
}

/* Takes a locked entry off the vacant list, if it is on it and all its work has been retired. */
static bool try_to_claim(registry *r, stream *s)
{
    if (atomic_load(&s->handle.id) != 0)
        return false;
    ticket last = stream_last_ticket(s);
    bool taken = ticket_poll(last) == TICKET_COMPLETE;
    slots_reap_until_download(s);
    taken &= s->reaped == last.serial && s->signal_waiters == 0;
    spinlock_take(&r->lock);
    taken &= s->vacant;
    if (taken) {
        s->vacant = false;
        list_remove(&r->vacant[s->exportable], &s->unused);
    }
    spinlock_release(&r->lock);
    return taken;
}

/* Returns a vacant entry that has been claimed and locked, or NULL. Each entry that is tried moves
 * to the end of the list, so that busy ones cannot hide the rest. */
static stream *reuse_vacant(registry *r, linked_list *vacant)
{
    const stream *first_tried = NULL;
    for (int look = 0; look < MOST_LOOKS; look++) {
        spinlock_take(&r->lock);
        stream *s = LIST_ITEM(vacant->first, stream, unused);
        if (s) {
            list_remove(vacant, &s->unused);
            list_append(vacant, &s->unused);
        }
        spinlock_release(&r->lock);
        if (!s || s == first_tried)
            break;
        first_tried = first_tried ? first_tried : s;
        if (uv_mutex_trylock(&s->lock) != 0)
            continue;
        if (try_to_claim(r, s))
            return s;
        uv_mutex_unlock(&s->lock);
    }
    return NULL;
}

millrace_status entries_take(device *d, bool exportable, stream **result)
{
    *result = reuse_vacant(&d->registry, &d->registry.vacant[exportable]);
    return *result ? MILLRACE_OK : add_entry(d, exportable, result);
}

void entries_make_dormant_if_unused(stream *s)
{
    registry *r = &s->device->registry;
    if (!try_to_claim(r, s))
        return;
    set_storage(s, NULL);
    uint32_t unused = 0;
    if (atomic_compare_exchange_strong(&s->progress.timeline_users, &unused, TIMELINE_IS_GONE))
        gpu_timeline_destroy(s->device->gpu, &s->progress.timeline);
    gpu_timeline_destroy(s->device->gpu, &s->signal);
    spinlock_take(&r->lock);
    /* The entry keeps its own `next`, for a walk that is standing on it. */
    atomic_store(s->previous ? &s->previous->next : &r->first, s->next);
    if (s->next)
        s->next->previous = s->previous;
    list_append(&r->dormant[s->exportable], &s->unused);
    spinlock_release(&r->lock);
    atomic_fetch_add(&r->untrimmed_count, 1);
}

void entries_trim_heap(registry *r)
{
    if (atomic_load(&r->untrimmed_count) < WORTH_TRIMMING)
        return;
    atomic_store(&r->untrimmed_count, 0);
    system_trim_heap();
}

void entries_finish(device *d)
{
    registry *r = &d->registry;
    for (stream *s = registry_first(d), *next; s; s = next) {
        next = s->next;
        free_entry(s);
    }
    for (int exportable = 0; exportable < 2; exportable++) {
        for (stream *s; (s = take_last(r, &r->dormant[exportable]));)
            free_entry(s);
    }
}
