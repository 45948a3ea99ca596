/* Tracks which batches are still reading and writing which bytes of a resource. These "claims"
 * decide where barriers go, and the order between streams and with the host. */
#ifndef STREAMS_CORE_TRACKING_H
#define STREAMS_CORE_TRACKING_H

#include "runtime/base/arithmetic.h"
#include "runtime/base/range_map.h"
#include "streams/core/ticket.h"

typedef struct tracking tracking;

/* One command's access to one range of a resource. The range is not empty. */
typedef struct byte_access {
    tracking *on;
    uint64_t begin, end;
    bool write;
} byte_access;

/* A barrier epoch is a stream's work between two barriers. Its number is its batch's serial,
 * followed by this many bits that count the barriers before it in that batch. A stream's epochs
 * therefore rise, and each tells its batch. */
enum {
    EPOCH_BARRIER_BITS = 17
};

static inline uint64_t first_epoch_of(uint64_t serial)
{
    return serial << EPOCH_BARRIER_BITS;
}

/* Returns the batch that an epoch of a stream is in. The epoch 0 stands for no work. */
static inline ticket epoch_ticket(stream *s, uint64_t epoch)
{
    return (ticket){epoch ? s : NULL, epoch >> EPOCH_BARRIER_BITS};
}

/* One stream's claims on one resource: for each byte, the epochs that last read and last wrote it.
 * A stream's batches complete in order, so whoever follows the newest access follows them all. */
typedef struct claim_set {
    stream *stream;
    range_map reads, writes;
} claim_set;

enum {
    TRACKING_INLINE_SETS = 2
};

/* The claims on one resource. The resource's lock guards them. */
struct tracking {
    /* This points to `few`, until more streams have claims than fit there. The sets past `count`
     * keep their memory for the next streams. */
    claim_set *sets;
    uint32_t count, capacity;
    claim_set few[TRACKING_INLINE_SETS];
};

void tracking_init(tracking *t);
void tracking_finish(tracking *t);

/* Forgets the streams whose work on the resource is known to be complete. */
void tracking_prune(tracking *t);

/* Makes room for the claims of a stream, so that publishing them cannot fail. */
millrace_status tracking_reserve(tracking *t, const stream *s);

/* Claims a range for the current epoch of a locked stream. */
void tracking_publish(const byte_access *a, stream *s);

/* Returns the newest epoch whose claims conflict with an access, or 0 if there is none from the
 * epoch `since` on. Two accesses conflict if their bytes overlap and at least one of them writes.
 */
static inline uint64_t claims_conflict_since(const claim_set *set, const byte_access *a,
                                             uint64_t since)
{
    uint64_t written = range_map_newest_in(&set->writes, a->begin, a->end, since);
    return a->write ? larger(written, range_map_newest_in(&set->reads, a->begin, a->end, since))
                    : written;
}

/* Returns the newest batch whose claims conflict with an access. Returns a ticket for no work if
 * there is none, or if it is known to be complete. */
ticket claims_conflict(const claim_set *set, const byte_access *a);

/* Returns the newest batch that has any claim. */
static inline ticket claims_last_ticket(const claim_set *set)
{
    return epoch_ticket(set->stream,
                        larger(range_map_newest(&set->reads), range_map_newest(&set->writes)));
}

#endif
