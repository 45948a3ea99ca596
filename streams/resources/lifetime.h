/* Keeps buffers and images usable after they are destroyed, and retires them. Work in a batch needs
 * no hold, because its claims protect the memory. Graphs and host accesses do need one. */
#ifndef STREAMS_RESOURCES_LIFETIME_H
#define STREAMS_RESOURCES_LIFETIME_H

#include "streams/resources/resource.h"

/* Keeps a locked resource usable even if it is destroyed. It must be live or already held. */
static inline void resource_hold(resource *r)
{
    r->holds++;
}

/* Undoes one resource_hold. No resource may be locked. */
void resource_drop_hold(resource *r);

/* Holds a locked resource for a host access. Destroying an imported buffer waits for these. */
static inline void resource_begin_host_access(resource *r)
{
    resource_hold(r);
    r->host_accesses++;
    r->private_to = NULL;
}

/* Undoes one resource_begin_host_access. No resource may be locked. */
void resource_end_host_access(resource *r);

/* Destroys a locked resource that is not imported, and unlocks it. */
void resource_revoke(resource *r, uint64_t id);

/* Frees the resources of one table that a closing device still has. */
void resource_destroy_all(device *d, const handle_table *table);

#endif
