/* Declares copies to and from memory that the host does not cache, such as a discrete GPU's. */
#ifndef RUNTIME_BASE_UNCACHED_MEMCPY_H
#define RUNTIME_BASE_UNCACHED_MEMCPY_H

#include <stdbool.h>
#include <stddef.h>

/* Returns whether this processor has streaming loads. They fetch many whole lines in the time of
 * one trip over the bus, whereas any other load waits for the one before it. */
bool uncached_reads_stream(void);

/* Copies from uncached memory. It may load the whole of each CACHE_LINE that the bytes touch. */
void uncached_read(void *to, const void *from, size_t size);

/* Copies to uncached memory. The bytes have left the processor when it returns, so they arrive
 * before any later submission does. */
void uncached_write(void *to, const void *from, size_t size);

#endif
