/* Checks the spy's record against Vulkan's rules of order. Right results are no proof of these: a
 * CPU driver runs one command at a time, with or without barriers. */
#ifndef TESTS_SUPPORT_ORDER_H
#define TESTS_SUPPORT_ORDER_H

#include "tests/support/spy.h"

typedef struct order_report {
    char fault[256];      /* the first one; "" if there is none */
    size_t on_one_queue;  /* how many conflicting pairs were ordered on one queue */
    size_t across_queues; /* and how many between two */
} order_report;

/* Looks for: two conflicting commands with no sufficient barrier, semaphore or completion between
 * them; a write to mapped memory that no barrier shows to the host; and a barrier inside a batch
 * that separates no conflict, unless it guards a replay, a grid or a condition, or is on all
 * stages. Failed batches are left out. */
order_report order_examine(const spy_batch *const *batches, size_t count);

/* Fails the test on a fault in the spy's record. `context` begins the message. */
order_report order_check(const char *context);

/* Does the same, but allows any barrier. A command behind a gate kernel is ordered as if it read
 * its section's word, which the record does not show. */
order_report order_check_races(const char *context);

#endif
