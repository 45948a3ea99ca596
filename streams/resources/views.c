/* Caches the Vulkan views of a resource. The cache is a hash table, because one large buffer may be
 * bound as thousands of different slices. */
#include "streams/resources/views.h"

#include "streams/core/device.h"
#include "streams/resources/image.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A buffer's texel views are pruned each time that it has gained this many. */
    VIEWS_BETWEEN_PRUNINGS = 2048
};

/* The first four members are the key. An image's view and a texel buffer's leave each other's part
 * 0. */
typedef struct view {
    uint64_t offset, size; /* of a texel buffer */
    uint32_t format;       /* of a texel buffer */
    uint16_t dimensions;   /* of an image */
    bool arrayed;          /* of an image */
    bool lasting;          /* A graph or a prepared launch may have stored it. */
    bool recent;           /* It has been asked for since the last pruning. */
    uint64_t native;       /* 0 if this place in the table is vacant */
} view;

static bool has_key(const view *at, const view *key)
{
    return at->offset == key->offset && at->size == key->size && at->format == key->format &&
           at->dimensions == key->dimensions && at->arrayed == key->arrayed;
}

typedef struct view_table {
    size_t count, capacity; /* The capacity is a power of two, and at most half is used. */
    size_t count_after_pruning;
    ticket *earlier_work; /* what was unfinished at the last pruning, on each stream */
    size_t earlier_count;
    view places[];
} view_table;

static view *place_for(view_table *table, const view *key)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash =
        ((key->offset * golden_ratio + key->size) * golden_ratio + key->format + key->dimensions) *
        golden_ratio;
    for (size_t i = hash >> 32;; i++) {
        view *at = &table->places[i & (table->capacity - 1)];
        if (!at->native || has_key(at, key))
            return at;
    }
}

/* Moves the views to a new table, with room for more. Pruning destroys the old ones instead. */
static millrace_status rebuild(resource *r, bool prunes)
{
    view_table *old = r->views;
    size_t capacity = 4;
    while (old && capacity <= 2 * old->count)
        capacity *= 2;
    view_table *table = calloc(1, sizeof *table + capacity * sizeof(view));
    if (!table)
        return FAIL_HOST_MEMORY("a list of views");
    if (old)
        memcpy(table, old, sizeof *table);
    table->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++) {
        view each = old->places[i];
        if (!each.native)
            continue;
        if (prunes && !each.lasting && !each.recent) {
            gpu_view_destroy(r->device->gpu, each.native, false);
            table->count--;
            continue;
        }
        each.recent &= !prunes;
        *place_for(table, &each) = each;
    }
    free(old);
    r->views = table;
    return MILLRACE_OK;
}

/* A view that has not been asked for since the last pruning can be in use only by the work that was
 * unfinished then. */
millrace_status views_prune_texels(resource *r)
{
    const view_table *table = r->views;
    if (!table || table->count < table->count_after_pruning + VIEWS_BETWEEN_PRUNINGS)
        return MILLRACE_OK;
    for (size_t i = 0; i < table->earlier_count; i++) {
        if (ticket_peek(table->earlier_work[i]) != TICKET_COMPLETE)
            return MILLRACE_OK;
    }
    ticket *unfinished = calloc(r->tracking.count + 1, sizeof *unfinished);
    millrace_status status = unfinished ? rebuild(r, true) : FAIL_HOST_MEMORY("a list of views");
    if (status != MILLRACE_OK) {
        free(unfinished);
        return status;
    }
    for (uint32_t i = 0; i < r->tracking.count; i++)
        unfinished[i] = claims_last_ticket(&r->tracking.sets[i]);
    free(r->views->earlier_work);
    r->views->earlier_work = unfinished;
    r->views->earlier_count = r->tracking.count;
    r->views->count_after_pruning = r->views->count;
    return MILLRACE_OK;
}

/* Gives the table's place for a key. If it is vacant, the caller may create the view there. */
static millrace_status find_place(resource *r, const view *key, view **place)
{
    *place = r->views ? place_for(r->views, key) : NULL;
    if (*place && (*place)->native)
        return MILLRACE_OK;
    if (!r->views || 2 * r->views->count == r->views->capacity)
        TRY(rebuild(r, false));
    *place = place_for(r->views, key);
    return MILLRACE_OK;
}

static void add(resource *r, view *place, view made)
{
    *place = made;
    r->views->count++;
}

millrace_status views_of_image(resource *r, uint32_t dimensions, bool arrayed, uint64_t *native)
{
    view key = {.dimensions = (uint16_t)dimensions, .arrayed = arrayed}, *place;
    TRY(find_place(r, &key, &place));
    if (!place->native) {
        TRY(gpu_image_view_create(r->device->gpu, image_of(r), dimensions, arrayed, &key.native));
        add(r, place, key);
    }
    *native = place->native;
    return MILLRACE_OK;
}

millrace_status views_of_texels(resource *r, uint32_t format, uint64_t offset, uint64_t size,
                                bool lasting, uint64_t *native)
{
    view key = {.format = format, .offset = offset, .size = size}, *place;
    TRY(find_place(r, &key, &place));
    if (!place->native) {
        TRY(gpu_texel_view_create(r->device->gpu, allocation_range(&r->memory, offset, size),
                                  format, &key.native));
        add(r, place, key);
    }
    place->lasting |= lasting;
    place->recent = true;
    *native = place->native;
    return MILLRACE_OK;
}

void views_free(resource *r)
{
    for (size_t i = 0; r->views && i < r->views->capacity; i++)
        gpu_view_destroy(r->device->gpu, r->views->places[i].native, r->kind == RESOURCE_IMAGE);
    if (r->views)
        free(r->views->earlier_work);
    free(r->views);
    r->views = NULL;
}
