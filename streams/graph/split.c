/* Compiles the halves of a graph. Each is a compiled graph of its own, with its own claims, so the
 * launcher orders it like any other work. The graph's trailing downloads are in neither. */
#include "streams/graph/split.h"

#include "streams/core/counters.h"
#include "streams/core/device.h"
#include "streams/graph/halves.h"

#include <stdlib.h>

enum {
    /* Splitting costs the host as much as compiling did, which a graph that is soon updated or
     * destroyed would not repay. */
    LAUNCHES_BEFORE_SPLITTING = 8,
    VENDOR_NVIDIA = 0x10de
};

bool split_eagerly;

/* Fills `in_second`, which has an entry for each command of the secondary command buffer. */
static millrace_status assign(const compiled_graph *g, bool *in_second)
{
    size_t count;
    level_access *accesses = compiled_graph_list_accesses(g->sorted, g->secondary_count, &count);
    if (!accesses)
        return FAIL_HOST_MEMORY("a graph's chains");
    millrace_status status = halves_assign(accesses, count, in_second, g->secondary_count);
    free(accesses);
    return status;
}

static bool is_worth_splitting(const compiled_graph *g, const bool *in_second)
{
    half_shape shapes[2] = {0};
    for (size_t i = 0; i < g->secondary_count; i++) {
        shapes[in_second[i]].commands++;
        shapes[in_second[i]].levels = (size_t)g->sorted[i]->level + 1;
    }
    return split_eagerly ? shapes[1].commands > 0 : halves_pay(shapes[0], shapes[1]);
}

static millrace_status compile_half(compiled_graph *g, const bool *in_second, bool second,
                                    compiled_graph **result)
{
    command_list *list;
    binding_storage storage = {0};
    millrace_status status = MILLRACE_OK;
    TRY(command_list_create(g->device, &list));
    for (size_t i = 0; i < g->secondary_count && status == MILLRACE_OK; i++) {
        command c = g->sorted[i]->command;
        if (in_second[i] == second)
            status = command_list_add(list, &storage, &c);
    }
    binding_storage_finish(&storage);
    if (status != MILLRACE_OK) {
        command_list_free(list);
        return status;
    }
    TRY(compiled_graph_create(g->device, list, NULL, result));
    atomic_store(&(*result)->base.pace, atomic_load(&g->base.pace));
    return MILLRACE_OK;
}

static void compile_halves(compiled_graph *g, const bool *in_second)
{
    compiled_graph *first, *second;
    if (compile_half(g, in_second, false, &first) != MILLRACE_OK)
        return;
    if (compile_half(g, in_second, true, &second) != MILLRACE_OK) {
        handle_unpin(&first->base.handle);
        return;
    }
    /* The first half runs on the user's stream, whose counters are to show the whole graph. */
    counters_add(&first->counters, &second->counters);
    second->counters = (millrace_counters_info){0};
    g->halves[0] = first;
    g->halves[1] = second;
    atomic_store(&g->has_halves, true);
}

/* A failure only leaves the graph whole. */
static void try_to_split(compiled_graph *g)
{
    bool *in_second = calloc(g->secondary_count, sizeof *in_second);
    if (in_second && assign(g, in_second) == MILLRACE_OK && is_worth_splitting(g, in_second))
        compile_halves(g, in_second);
    free(in_second);
}

static uint32_t launches_before_splitting(void)
{
    return split_eagerly ? 0 : LAUNCHES_BEFORE_SPLITTING;
}

/* The times in halves.c and the choice of queues in side_streams.c were measured on NVIDIA's GPUs,
 * so graphs are split only on those. */
static bool device_suits(const device *d)
{
    const millrace_adapter_info *info = &d->adapter->info;
    return info->queue_count > 1 && (info->vendor_id == VENDOR_NVIDIA || split_eagerly);
}

/* A kernel that writes by address may share bytes with commands that seem independent of it. So
 * may the application's commands, in memory of their own. */
bool split_is_possible(const compiled_graph *g)
{
    return atomic_load(&g->has_halves) ||
           (g->secondary_count > g->level_count && !g->base.writes_by_address &&
            !g->has_callbacks && device_suits(g->device) &&
            atomic_load(&g->launch_count) <= launches_before_splitting());
}

bool split_if_due(compiled_graph *g)
{
    uint32_t due = launches_before_splitting();
    if (atomic_load(&g->launch_count) <= due && atomic_fetch_add(&g->launch_count, 1) == due)
        try_to_split(g);
    return atomic_load(&g->has_halves);
}
