/* Tells whether a trace or a profile is running. */
#ifndef STREAMS_TRACE_LISTENERS_H
#define STREAMS_TRACE_LISTENERS_H

#include <stdatomic.h>
#include <stdbool.h>

enum {
    TRACE_TO_FILE = 1 << 0,
    TRACE_TO_PROFILE = 1 << 1
};

/* The TRACE_TO_... bits of what is running. It is declared hidden so that every public call can
 * read it with one instruction. */
#pragma GCC visibility push(hidden)
extern atomic_uint trace_listeners;
#pragma GCC visibility pop

static inline bool trace_is_on(void)
{
    return __builtin_expect(atomic_load_explicit(&trace_listeners, memory_order_relaxed) != 0, 0);
}

#endif
