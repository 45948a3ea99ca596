/* Adapters as plain data: what each offers, their order, and which one a name picks. */
#ifndef RUNTIME_ADAPTER_H
#define RUNTIME_ADAPTER_H

#include "millrace.h"
#include "runtime/feature.h"

typedef struct adapter {
    millrace_adapter_info info;
    feature_set features; /* those in use: what the driver offers, less $MILLRACE_DISABLE */
    uint64_t pci_address; /* 0: the driver does not tell; else it sorts as lspci's list does */
    void *native;         /* the back end's own */
} adapter;

/* Finds the adapter that `wanted` names (NULL: $MILLRACE_DEVICE, else the best usable one).
 * Adapters are listed once and last as long as the process. */
millrace_status adapter_select(const char *wanted, const adapter **result);

/* Puts the best first, and equals in the order of PCI address, UUID and driver; numbers them. */
void adapter_rank(adapter *adapters, uint32_t count);

/* Picks from ranked adapters by index, UUID, rank, or part of the name or the driver in any case.
 * "" picks the best. Returns NO_DEVICE with the choices, or with the reason that the match is
 * unusable. */
millrace_status adapter_match(const adapter *adapters, uint32_t count, const char *wanted,
                              const adapter **result);

#endif
