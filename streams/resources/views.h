/* Declares the image views and buffer views through which kernels see a resource. Each view is made
 * on first use and outlasts the work that uses it, so work needs no pin on it. The caller has
 * locked the resource. */
#ifndef STREAMS_RESOURCES_VIEWS_H
#define STREAMS_RESOURCES_VIEWS_H

#include "streams/resources/resource.h"

millrace_status views_of_image(resource *r, uint32_t dimensions, bool arrayed, uint64_t *native);

/* A `lasting` view is never pruned, so that a command which is kept for later can use it. */
millrace_status views_of_texels(resource *r, uint32_t format, uint64_t offset, uint64_t size,
                                bool lasting, uint64_t *native);

/* If a buffer has gathered many views, destroys those that have fallen out of use. No command may
 * have been given one of its views and not yet have published its claims. */
millrace_status views_prune_texels(resource *r);

/* Destroys all the resource's views. The device must be done with it. */
void views_free(resource *r);

#endif
