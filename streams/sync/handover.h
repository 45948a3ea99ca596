/* Declares a handover: a command that passes buffers and images to another API or to the
 * application, or takes them back. For ordering, it writes to the whole of each. */
#ifndef STREAMS_SYNC_HANDOVER_H
#define STREAMS_SYNC_HANDOVER_H

#include "streams/resources/resource.h"

typedef struct handover_item {
    uint64_t id;
    bool is_image;
    uint32_t layout; /* as in gpu_handed */
} handover_item;

typedef struct handover {
    handover_item *items; /* `barriers.count` of them, as of the other two arrays */
    millrace_arg *args;
    gpu_handed *objects;
    gpu_handover barriers;
    uint64_t device_id; /* of the objects; 0 if there are none */
} handover;

/* Makes room for `count` items, which the caller then fills. */
millrace_status handover_start(handover *h, size_t count, uint32_t family, bool outward);

/* Finds what the items name, and has `check` look at each while it is locked. An object that is
 * listed twice is handed over once. This takes no stream's lock, even on a lost device. */
millrace_status handover_find_objects(handover *h,
                                      millrace_status (*check)(const resource *r,
                                                               const handover_item *item,
                                                               const gpu_handover *whole));

/* Queues the handover. Unless `reached` is NULL, it receives the point at which a release is done.
 * Unlike other work, a handover reports its stream's failure at once, because the other side would
 * wait for ever. */
millrace_status handover_queue(const handover *h, millrace_stream on, gpu_point awaited,
                               bool with_application, gpu_point *reached);

void handover_finish(handover *h);

#endif
