/* Defines the registry: the list of a device's streams, and how they share its queues.
 *
 * Entries leave the list when they become dormant (entries.h), but are not freed until the device
 * is closed. So the list can be walked without a lock. A walk misses no entry that stays in the
 * list, but may meet a dormant one, and then meet some others twice. */
#ifndef STREAMS_CORE_REGISTRY_H
#define STREAMS_CORE_REGISTRY_H

#include "streams/core/side_streams.h"

typedef struct queue_range {
    uint32_t first, count;
} queue_range;

typedef struct queue_plan {
    queue_range ordinary;
    queue_range urgent; /* This queue and all after it have the high priority. */
    queue_range host;
} queue_plan;

/* Divides `count` queues among the kinds of stream. A host read would wait behind long kernels on a
 * shared queue, so the host gets a queue of its own if more than four exist. Urgent streams get one
 * too if more than five exist. */
queue_plan registry_plan_queues(uint32_t count);

typedef struct registry {
    _Atomic(stream *) first;
    queue_plan plan;
    millrace_wait_policy host_wait_policy;
    atomic_bool has_exported; /* The device has had an exportable stream. */
    side_stream sides[GPU_MOST_QUEUES];
    _Atomic uint32_t untrimmed_count; /* entries made dormant since entries_trim_heap acted */
    spinlock lock;                    /* guards the members below it, and changes to the list */
    uint32_t queue_users[GPU_MOST_QUEUES];
    linked_list vacant[2], dormant[2]; /* by `exportable`, oldest first */
    linked_list spare_hosts;
    millrace_counters_info past_counters; /* of the destroyed streams */
    /* This grows when `past_counters` does, and when an entry stops being dormant. */
    uint64_t change_count;
} registry;

void registry_init(registry *r, uint32_t queue_count);

/* Creates a stream, in a destroyed stream's entry if one is free. */
millrace_status registry_add(device *d, const millrace_stream_desc *desc, stream_role role,
                             millrace_stream *result);

/* Offers a destroyed stream's entry for reuse. The stream is locked and its handle is revoked. */
void registry_vacate(stream *s);

/* Returns the sum of the counters of all the streams that the device has had. */
millrace_counters_info registry_sum_counters(device *d);

/* Lends one of the library's own streams for a single host read or write, so that no two host
 * accesses share a slot or a failure. */
millrace_status registry_borrow_host(device *d, millrace_stream *result);

/* Takes back a stream that registry_borrow_host lent. */
void registry_return_host(device *d, millrace_stream borrowed);

/* Waits for all the work that every stream has so far, and returns the first failure. It also
 * clears the failures of destroyed streams, which have no wait of their own to do that. */
millrace_status registry_synchronize(device *d);

/* Makes every stream's handle stale, and returns whether any was still live. */
bool registry_revoke_all(device *d);

#endif
