/* Defines a host claim, which reserves a range of a mapped buffer while the host copies to or from
 * it. The copy then needs no lock, and holds up only the work that conflicts with it. */
#ifndef STREAMS_RESOURCES_HOST_CLAIMS_H
#define STREAMS_RESOURCES_HOST_CLAIMS_H

#include "streams/resources/resource.h"

/* The copying thread owns it, and the resource's lock guards `earlier`. */
typedef struct host_claim {
    byte_access range;
    struct host_claim *earlier;
} host_claim;

/* The resource must not be locked for any of these. */

/* Claims the range, and waits for the earlier host claims that conflict with it. Returns false,
 * with nothing claimed, if a batch that is not known to be complete conflicts with it. */
bool host_claim_take(resource *r, host_claim *claim);

void host_claim_release(resource *r, host_claim *claim);

/* Waits until no host claim conflicts with a command's access. The command has published its own
 * claims, so no such host claim can be taken meanwhile. */
void host_claims_await(resource *r, const byte_access *access);

#endif
