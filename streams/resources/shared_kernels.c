/* Implements millrace_kernel_shared, which finds or makes a device's kernel for a key. Threads that
 * race to make one key's kernel each add theirs, and the newest is found from then on. */
#include "streams/resources/shared_kernels.h"

#include "runtime/base/desc.h"
#include "runtime/base/table_hash.h"
#include "streams/resources/kernel.h"

#include <stdlib.h>
#include <string.h>

typedef struct shared_kernel {
    list_link in_bucket;
    list_link by_use; /* if it is evictable */
    bool evictable;
    millrace_kernel kernel;
    size_t key_size;
    unsigned char key[];
} shared_kernel;

enum {
    BUCKET_BITS = 10,
    SHARED_KERNEL_BUCKETS = 1 << BUCKET_BITS,
    MOST_EVICTABLE = 1024
};

typedef struct shared_kernels {
    spinlock lock; /* guards all the members, and the entries' links */
    size_t evictable_count;
    linked_list evictable; /* the least recently used first */
    linked_list buckets[SHARED_KERNEL_BUCKETS];
} shared_kernels;

millrace_status shared_kernels_start(device *d)
{
    d->shared_kernels = calloc(1, sizeof *d->shared_kernels);
    if (!d->shared_kernels)
        return FAIL_HOST_MEMORY("a table of shared kernels");
    return MILLRACE_OK;
}

static shared_kernel *in_bucket(list_link *link)
{
    return LIST_ITEM(link, shared_kernel, in_bucket);
}

static bool find(shared_kernels *all, const void *key, size_t key_size, millrace_kernel *result)
{
    size_t bucket = table_hash(key, key_size, BUCKET_BITS);
    spinlock_take(&all->lock);
    shared_kernel *entry = in_bucket(all->buckets[bucket].first);
    while (entry && (entry->key_size != key_size || memcmp(entry->key, key, key_size) != 0))
        entry = in_bucket(entry->in_bucket.next);
    if (entry)
        *result = entry->kernel;
    if (entry && entry->evictable && entry->by_use.next) {
        list_remove(&all->evictable, &entry->by_use);
        list_append(&all->evictable, &entry->by_use);
    }
    spinlock_release(&all->lock);
    return entry != NULL;
}

/* Batches and graphs that use the kernel have pins of their own on it. */
static void destroy(shared_kernel *entry)
{
    handle *object = handle_find(&kernel_table, entry->kernel.id);
    handle_revoke(object, entry->kernel.id);
    handle_unpin(object);
    free(entry);
}

static void insert(shared_kernels *all, shared_kernel *entry)
{
    size_t bucket = table_hash(entry->key, entry->key_size, BUCKET_BITS);
    shared_kernel *evicted = NULL;
    spinlock_take(&all->lock);
    list_prepend(&all->buckets[bucket], &entry->in_bucket);
    if (entry->evictable) {
        list_append(&all->evictable, &entry->by_use);
        if (all->evictable_count == MOST_EVICTABLE) {
            evicted = LIST_ITEM(all->evictable.first, shared_kernel, by_use);
            list_remove(&all->evictable, &evicted->by_use);
            list_remove(&all->buckets[table_hash(evicted->key, evicted->key_size, BUCKET_BITS)],
                        &evicted->in_bucket);
        }
        all->evictable_count += !evicted;
    }
    spinlock_release(&all->lock);
    if (evicted)
        destroy(evicted);
}

static millrace_status find_or_add(device *d, const void *key, size_t key_size,
                                   const millrace_kernel_desc *given, millrace_kernel *result)
{
    if (find(d->shared_kernels, key, key_size, result))
        return MILLRACE_OK;
    if (!given)
        return MILLRACE_NOT_READY;
    millrace_kernel_desc desc;
    TRY(DESC_READ(millrace_kernel_desc, given, &desc));
    shared_kernel *entry = calloc(1, sizeof *entry + key_size);
    if (!entry)
        return FAIL_HOST_MEMORY("a shared kernel");
    entry->evictable = desc.flags & MILLRACE_KERNEL_EVICTABLE;
    desc.struct_size = sizeof desc;
    desc.flags &= ~(uint64_t)MILLRACE_KERNEL_EVICTABLE;
    millrace_status status = kernel_create(d, &desc, true, &entry->kernel);
    if (status != MILLRACE_OK) {
        free(entry);
        return status;
    }
    entry->key_size = key_size;
    memcpy(entry->key, key, key_size);
    *result = entry->kernel;
    insert(d->shared_kernels, entry);
    return MILLRACE_OK;
}

millrace_status millrace_kernel_shared(millrace_device which, const void *key, size_t key_size,
                                       const millrace_kernel_desc *desc, millrace_kernel *result)
{
    HOOK_CALL();
    device *d;
    if (!result)
        return FAIL_NULL(kernel);
    *result = (millrace_kernel){0};
    if (!key || key_size == 0)
        return FAIL_INVALID("a shared kernel's key is %s", key ? "empty" : "NULL");
    TRY(device_enter(which.id, &d));
    return device_leave(d, find_or_add(d, key, key_size, desc, result));
}

void shared_kernels_finish(device *d)
{
    shared_kernels *all = d->shared_kernels;
    for (size_t i = 0; all && i < SHARED_KERNEL_BUCKETS; i++) {
        for (shared_kernel *entry = in_bucket(all->buckets[i].first), *next; entry; entry = next) {
            next = in_bucket(entry->in_bucket.next);
            destroy(entry);
        }
    }
    free(all);
}
