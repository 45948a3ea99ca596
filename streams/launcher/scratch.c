/* Hands the resources of a recording's destroyed scratch buffers to its later buffers. */
#include "streams/launcher/scratch.h"

#include "streams/core/device.h"
#include "streams/resources/buffer_allocation.h"
#include "streams/resources/lifetime.h"

#include <stdlib.h>

/* Commands that share memory cannot run side by side. So sharing starts only once the spare buffers
 * have this many bytes, or are this many. Work on so much memory fills a device by itself. */
#define PLENTY_OF_BYTES (4 * MIB)
#define PLENTY_OF_BUFFERS 64
/* How many of the latest buffers a creator looks at. */
#define MOST_LOOKS 256

/* The resource is locked. */
static bool is_spare(const resource *r, const command_list *list)
{
    return r->private_to == list && handle_is(&r->handle, 0);
}

/* Returns the oldest spare buffer that suits, if there are plenty of spare ones. */
static recorded_buffer *find_spare(const command_list *list, uint64_t size)
{
    recorded_buffer *found = NULL;
    uint64_t bytes = 0, count = 0;
    for (size_t i = list->buffer_count - smaller(list->buffer_count, MOST_LOOKS);
         i < list->buffer_count; i++) {
        resource *r = list->buffers[i].resource;
        if (!r)
            continue;
        spinlock_take(&r->lock);
        bool spare = is_spare(r, list);
        spinlock_release(&r->lock);
        bytes += spare ? r->memory.size : 0;
        count += spare;
        if (spare && !found && size <= r->memory.size && r->memory.size / 2 <= larger(size, KIB))
            found = &list->buffers[i];
    }
    return bytes >= PLENTY_OF_BYTES || count >= PLENTY_OF_BUFFERS ? found : NULL;
}

static bool make_room(command_list *list)
{
    if (list->buffer_count < list->buffer_capacity)
        return true;
    size_t capacity = 2 * list->buffer_capacity + 16;
    recorded_buffer *buffers = realloc(list->buffers, capacity * sizeof *buffers);
    if (buffers) {
        list->buffers = buffers;
        list->buffer_capacity = capacity;
    }
    return buffers != NULL;
}

static resource *take_over_spare(command_list *list, const millrace_buffer_desc *desc,
                                 millrace_buffer *made)
{
    recorded_buffer *spare = find_spare(list, desc->size);
    if (!spare)
        return NULL;
    resource *r = spare->resource;
    list->buffers[list->buffer_count++] = (recorded_buffer){r, spare->first_command, list->count};
    spare->resource = NULL;
    spinlock_take(&r->lock);
    memory_count_used(&list->device->memory, r->memory_kind, -(int64_t)r->size);
    *made = buffer_publish(r, desc);
    spinlock_release(&r->lock);
    return r;
}

static void note_new_buffer(command_list *list, resource *r)
{
    list->buffers[list->buffer_count++] = (recorded_buffer){r, list->count, list->count};
    spinlock_take(&r->lock);
    resource_hold(r);
    r->private_to = list;
    spinlock_release(&r->lock);
}

/* Locks the description's stream and returns it, if it is recording and its list has room to note
 * another buffer. A capture tells buffers apart by their resources, so it allows no sharing. */
static stream *lock_recorder(const device *d, const millrace_buffer_desc *desc)
{
    stream *s = (stream *)handle_find(&stream_table, desc->stream.id);
    if (!s || !s->recording || desc->data || desc->host_memory || desc->flags ||
        desc->memory != MILLRACE_MEMORY_DEVICE || hooks_intercept_commands())
        return NULL;
    uv_mutex_lock(&s->lock);
    if (handle_is(&s->handle, desc->stream.id) && s->device == d && s->recording &&
        make_room(s->recording))
        return s;
    uv_mutex_unlock(&s->lock);
    return NULL;
}

millrace_status scratch_allocate(device *d, const millrace_buffer_desc *desc, resource **result,
                                 millrace_buffer *made)
{
    stream *s = lock_recorder(d, desc);
    if (!s)
        return buffer_allocate(d, desc, 0, result, made);
    *result = take_over_spare(s->recording, desc, made);
    uv_mutex_unlock(&s->lock);
    if (*result)
        return MILLRACE_OK;

    TRY(buffer_allocate(d, desc, 0, result, made));
    s = lock_recorder(d, desc);
    if (s) {
        note_new_buffer(s->recording, *result);
        uv_mutex_unlock(&s->lock);
    }
    return MILLRACE_OK;
}

/* Moves a command's uses of one resource to another, which no other thread knows of. */
static void redirect(stored_command *c, resource *from, resource *to)
{
    for (size_t i = 0; i < c->command.binding_count; i++) {
        binding *each = &c->bindings[i];
        if (each->resource != from)
            continue;
        resource_hold(to);
        resource_drop_hold(from);
        each->resource = to;
        if (!each->access.on)
            continue;
        each->access.on = &to->tracking;
        c->descriptors[i] = allocation_range(&to->memory, each->access.begin,
                                             each->access.end - each->access.begin);
    }
}

static millrace_status move_earlier_uses(command_list *list, const recorded_buffer *shared)
{
    millrace_buffer_desc desc = {.label = "scratch", .size = shared->resource->memory.size};
    resource *own;
    millrace_buffer made;
    TRY(buffer_allocate(list->device, &desc, 0, &own, &made));
    for (size_t i = shared->first_command; i < shared->first_own_command; i++)
        redirect(list->commands[i], shared->resource, own);
    spinlock_take(&own->lock);
    resource_revoke(own, made.id);
    return MILLRACE_OK;
}

millrace_status scratch_settle(command_list *list)
{
    for (size_t i = 0; i < list->buffer_count; i++) {
        const recorded_buffer *each = &list->buffers[i];
        if (!each->resource || each->first_command == each->first_own_command)
            continue;
        spinlock_take(&each->resource->lock);
        bool spare = is_spare(each->resource, list);
        spinlock_release(&each->resource->lock);
        if (!spare)
            TRY(move_earlier_uses(list, each));
    }
    return MILLRACE_OK;
}
