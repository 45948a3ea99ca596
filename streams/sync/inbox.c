/* Implements inboxes, where completions wait for a thread of the user's to run them. An inbox's
 * descriptor is a doorbell that is readable exactly while a completion is waiting. Every arrival
 * rings it, so that an edge-triggered event loop hears of those that a drain leaves behind. */
#include "streams/sync/inbox.h"

#include "runtime/base/desc.h"
#include "runtime/base/system/system.h"
#include "streams/core/device.h"

#include <string.h>

struct inbox {
    handle handle;
    doorbell bell;
    _Atomic uint64_t pending;
    uv_mutex_t lock; /* guards the members below it, and ringing and clearing the bell */
    completion_list arrived;
    uint64_t posted_count, taken_count;
};

static void prepare_entry(void *entry)
{
    INVARIANT(uv_mutex_init(&((inbox *)entry)->lock) == 0);
}

static void release(void *entry)
{
    inbox *box = entry;
    for (completion *n; (n = completion_take_first(&box->arrived));)
        completion_free(n);
    doorbell_close(&box->bell);
}

static handle_table inbox_table = {.kind = HANDLE_INBOX,
                                   .entry_size = HANDLE_ENTRY_SIZE(inbox),
                                   .prepare = prepare_entry,
                                   .release = release};

static millrace_status pin(millrace_inbox which, inbox **result)
{
    handle *entry;
    TRY(device_pin_any_object(&inbox_table, which.id, &entry));
    *result = (inbox *)entry;
    return MILLRACE_OK;
}

millrace_status inbox_reserve(millrace_inbox which, inbox **result)
{
    TRY(pin(which, result));
    atomic_fetch_add(&(*result)->pending, 1);
    return MILLRACE_OK;
}

void inbox_cancel(inbox *box)
{
    atomic_fetch_sub(&box->pending, 1);
    handle_unpin(&box->handle);
}

void inbox_post(inbox *box, completion *n)
{
    uv_mutex_lock(&box->lock);
    completion_append(&box->arrived, n);
    box->posted_count++;
    doorbell_ring(&box->bell);
    uv_mutex_unlock(&box->lock);
    handle_unpin(&box->handle);
}

millrace_status millrace_inbox_create(millrace_inbox *result)
{
    handle *entry;
    if (!result)
        return FAIL_NULL(inbox);
    *result = (millrace_inbox){0};
    TRY(process_check());
    process_watch_forks();
    TRY(handle_take(&inbox_table, &entry));
    inbox *box = (inbox *)entry;
    system_reserve_standard_streams();
    int error = doorbell_open(&box->bell);
    if (error) {
        status_set_text("cannot make an inbox's file descriptor: %s",
                        strerror(system_errno(error)));
        handle_give_back(entry);
        return MILLRACE_ERROR_OUT_OF_MEMORY;
    }
    atomic_store(&box->pending, 0);
    box->posted_count = box->taken_count = 0;
    result->id = handle_publish(entry, 0);
    return MILLRACE_OK;
}

millrace_status millrace_inbox_describe(millrace_inbox which, millrace_inbox_info *info)
{
    inbox *box;
    TRY(pin(which, &box));
    millrace_inbox_info known = {.pending = atomic_load(&box->pending),
                                 .descriptor = box->bell.readable};
    handle_unpin(&box->handle);
    return DESC_WRITE(millrace_inbox_info, info, &known);
}

/* Takes the next completion, if it was among the first `count` ever posted. Taking them one at a
 * time keeps their order even if a callback drains the inbox too. */
static completion *take_if_among_first(inbox *box, uint64_t count)
{
    uv_mutex_lock(&box->lock);
    completion *n = box->taken_count < count ? completion_take_first(&box->arrived) : NULL;
    if (n) {
        box->taken_count++;
        atomic_fetch_sub(&box->pending, 1);
    }
    if (!box->arrived.first)
        doorbell_clear(&box->bell);
    uv_mutex_unlock(&box->lock);
    return n;
}

millrace_status millrace_inbox_drain(millrace_inbox which)
{
    inbox *box;
    TRY(pin(which, &box));
    /* Completions that arrive during the drain are left for the next one, or callbacks that queue
     * more could starve the event loop. */
    uv_mutex_lock(&box->lock);
    uint64_t count = box->posted_count;
    uv_mutex_unlock(&box->lock);
    for (completion *n;
         handle_is(&box->handle, which.id) && (n = take_if_among_first(box, count));) {
        completion_run(n);
        TRY(process_check());
    }
    handle_unpin(&box->handle);
    return MILLRACE_OK;
}

millrace_status millrace_inbox_destroy(millrace_inbox which)
{
    handle *entry;
    uint64_t no_owner;
    TRY(handle_look_up(&inbox_table, which.id, &entry, &no_owner));
    if (!handle_revoke(entry, which.id))
        return FAIL_STALE(&inbox_table);
    handle_unpin(entry);
    return MILLRACE_OK;
}
