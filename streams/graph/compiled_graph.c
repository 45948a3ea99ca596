/* Compiles a command list. It sorts the commands into levels, records them into a secondary command
 * buffer with a barrier between levels, and merges their accesses into the ranges that a launch of
 * the whole graph claims. */
#include "streams/graph/compiled_graph.h"

#include "streams/core/device.h"
#include "streams/launcher/counting.h"
#include "streams/launcher/encode.h"
#include "streams/launcher/gating.h"

#include <stdlib.h>
#include <string.h>

static void release(void *entry)
{
    compiled_graph *g = entry;
    for (size_t i = 0; g->has_halves && i < COUNT_OF(g->halves); i++)
        handle_unpin(&g->halves[i]->base.handle);
    if (g->was_updated)
        gpu_secondary_recycle(g->secondary);
    else
        gpu_commands_destroy(g->secondary);
    gates_free(g->device, &g->gates);
    command_list_free(g->list);
    free(g->accesses);
    free(g->sorted);
    device_object_freed(g->device);
}

static handle_table compiled_graph_table = {.kind = HANDLE_COMPILED_GRAPH,
                                            .entry_size = HANDLE_ENTRY_SIZE(compiled_graph),
                                            .release = release};

static size_t count_bindings(stored_command *const *commands, size_t command_count)
{
    size_t count = 0;
    for (size_t i = 0; i < command_count; i++)
        count += commands[i]->command.binding_count;
    return count;
}

static byte_access claim_of(const command *c, size_t index)
{
    return c->conditional ? gating_claim(c, index) : c->bindings[index].access;
}

level_access *compiled_graph_list_accesses(stored_command *const *commands, size_t command_count,
                                           size_t *count)
{
    bool has_undeclared = false;
    for (size_t i = 0; i < command_count; i++)
        has_undeclared |= command_is_isolated(&commands[i]->command);
    size_t most = count_bindings(commands, command_count) + (has_undeclared ? command_count : 0);
    level_access *accesses = calloc(most + 1, sizeof *accesses);
    *count = 0;
    for (size_t i = 0; accesses && i < command_count; i++) {
        const command *c = &commands[i]->command;
        if (command_is_empty(c) || c->trailing)
            continue;
        /* One byte of no resource stands for all undeclared memory, which any command might read.
         */
        if (has_undeclared)
            accesses[(*count)++] = (level_access){{NULL, 0, 1, command_is_isolated(c)}, i};
        for (size_t j = 0; j < c->binding_count; j++) {
            if (c->bindings[j].access.on)
                accesses[(*count)++] = (level_access){claim_of(c, j), i};
        }
    }
    return accesses;
}

/* Gives each command its level. Trailing downloads come after all the levels. */
static millrace_status assign_levels(const command_list *list)
{
    size_t count;
    level_access *accesses = compiled_graph_list_accesses(list->commands, list->count, &count);
    uint32_t *levels = calloc(list->count + 1, sizeof *levels);
    millrace_status status = accesses && levels ? levels_assign(accesses, count, levels)
                                                : FAIL_HOST_MEMORY("a graph's levels");
    for (size_t i = 0; status == MILLRACE_OK && i < list->count; i++)
        list->commands[i]->level = list->commands[i]->command.trailing ? UINT32_MAX : levels[i];
    free(levels);
    free(accesses);
    return status;
}

static int compare_numbers(uint64_t one, uint64_t other)
{
    return (one > other) - (one < other);
}

static int compare_commands(const void *left, const void *right)
{
    const stored_command *one = *(stored_command *const *)left,
                         *other = *(stored_command *const *)right;
    return one->level != other->level ? compare_numbers(one->level, other->level)
                                      : compare_numbers(one->index, other->index);
}

static millrace_status sort_commands(compiled_graph *g)
{
    TRY(assign_levels(g->list));
    g->sorted = calloc(g->list->count + 1, sizeof(stored_command *));
    if (!g->sorted)
        return FAIL_HOST_MEMORY("a graph's commands");
    for (size_t i = 0; i < g->list->count; i++) {
        stored_command *each = g->list->commands[i];
        if (command_is_empty(&each->command))
            continue;
        g->sorted[g->sorted_count++] = each;
        g->secondary_count += !each->command.trailing;
    }
    qsort(g->sorted, g->sorted_count, sizeof(stored_command *), compare_commands);
    g->level_count = g->secondary_count ? g->sorted[g->secondary_count - 1]->level + 1 : 0;
    return MILLRACE_OK;
}

static void record_barrier(compiled_graph *g, unsigned flags)
{
    gpu_barrier(g->secondary, flags);
    g->counters.barriers++;
}

/* Takes a level's conditional commands through their gates, and adds what those need to the flags
 * of the level's barrier. Gates that are kernels have a barrier of their own before them. */
static millrace_status record_gates(compiled_graph *g, size_t first, size_t end, unsigned *flags)
{
    bool follows_work = first > 0;
    for (size_t i = first; i < end; i++) {
        const command *c = &g->sorted[i]->command;
        if (!c->conditional)
            continue;
        TRY(gating_reserve(g->device, &g->gates, c));
        unsigned needed = gating_barrier(g->gates, c);
        if (follows_work && gating_runs_kernel(needed)) {
            record_barrier(g, 0);
            follows_work = false;
        }
        *flags |= needed;
        g->sorted[i]->gated_grid = gating_pass(g->gates, g->secondary, c);
    }
    return MILLRACE_OK;
}

static millrace_status record_level(compiled_graph *g, size_t first, size_t end)
{
    unsigned flags = 0;
    TRY(record_gates(g, first, end, &flags));
    for (size_t i = first; i < end; i++)
        flags |= g->sorted[i]->command.indirect ? GPU_BARRIER_INDIRECT : 0;
    /* The first level needs a barrier only for a gate, or for an indirect launch whose grid may
     * have been written just before the graph was launched. */
    if (first > 0 || flags)
        record_barrier(g, flags);
    for (size_t i = first; i < end; i++) {
        const command *c = &g->sorted[i]->command;
        if (c->conditional)
            gating_encode(g->secondary, c, g->sorted[i]->gated_grid, (gpu_descriptor){0});
        else
            command_encode(g->device, g->secondary, c);
        if (g->gates)
            gating_note_writes(g->gates, c);
    }
    return MILLRACE_OK;
}

static millrace_status record_secondary(compiled_graph *g)
{
    TRY(gpu_secondary_create(g->device->gpu, g->secondary_count, &g->secondary));
    for (size_t first = 0, end = 0; first < g->secondary_count; first = end) {
        while (end < g->secondary_count && g->sorted[end]->level == g->sorted[first]->level)
            end++;
        TRY(record_level(g, first, end));
    }
    for (size_t i = 0; i < g->secondary_count; i++)
        count_command(&g->counters, &g->sorted[i]->command);
    return gpu_secondary_end(g->secondary);
}

/* Lists the graph's kernels with their launch counts, for messages and listings. */
static void list_kernels(compiled_graph *g)
{
    runnable *whole = &g->base;
    whole->parts = g->kernels;
    for (size_t i = 0; i < g->list->count; i++) {
        const command *c = &g->list->commands[i]->command;
        g->has_callbacks |= c->kind == COMMAND_CALLBACK;
        if (!c->runs || command_is_empty(c))
            continue;
        whole->writes_by_address |= c->runs->writes_by_address;
        uint32_t part = 0;
        while (part < whole->part_count && g->kernels[part].what != c->runs)
            part++;
        if (part == SLOT_MOST_RUNNABLES)
            continue;
        if (part == whole->part_count)
            g->kernels[whole->part_count++] = (runnable_use){.what = c->runs};
        g->kernels[part].launches++;
    }
}

/* Compares two bindings by all but their ranges. Those that compare equal may be merged. */
static int compare_kinds(const binding *one, const binding *other)
{
    if (one->resource != other->resource)
        return compare_numbers((uintptr_t)one->resource, (uintptr_t)other->resource);
    if (one->id != other->id)
        return compare_numbers(one->id, other->id);
    if (one->held != other->held)
        return compare_numbers(one->held, other->held);
    return compare_numbers(!!one->access.on + one->access.write,
                           !!other->access.on + other->access.write);
}

static int compare_bindings(const void *left, const void *right)
{
    const binding *one = left, *other = right;
    int by_kind = compare_kinds(one, other);
    return by_kind ? by_kind : compare_numbers(one->access.begin, other->access.begin);
}

/* Merges the sorted bindings whose ranges overlap or touch, and returns how many are left. */
static size_t merge_sorted(binding *all, size_t count)
{
    size_t merged = 0;
    for (const binding *next = all; next < all + count; next++) {
        binding *last = merged > 0 ? &all[merged - 1] : NULL;
        if (last && compare_kinds(last, next) == 0 && next->access.begin <= last->access.end)
            last->access.end = larger(last->access.end, next->access.end);
        else
            all[merged++] = *next;
    }
    return merged;
}

static millrace_status merge_accesses(compiled_graph *g)
{
    size_t count = 0;
    g->accesses =
        calloc(count_bindings(g->list->commands, g->list->count) + 1, sizeof *g->accesses);
    if (!g->accesses)
        return FAIL_HOST_MEMORY("a graph's buffers");
    for (size_t i = 0; i < g->list->count; i++) {
        const command *c = &g->list->commands[i]->command;
        for (size_t j = 0; j < c->binding_count; j++) {
            if (!c->bindings[j].resource)
                continue;
            g->accesses[count] = c->bindings[j];
            g->accesses[count++].access = command_is_empty(c) ? (byte_access){0} : claim_of(c, j);
        }
    }
    qsort(g->accesses, count, sizeof *g->accesses, compare_bindings);
    g->access_count = merge_sorted(g->accesses, count);
    return MILLRACE_OK;
}

/* Gives the graph what sort_commands and merge_accesses found for another with the same bindings.
 */
static millrace_status copy_analysis(compiled_graph *g, const compiled_graph *alike)
{
    g->sorted = calloc(alike->sorted_count + 1, sizeof(stored_command *));
    g->accesses = calloc(alike->access_count + 1, sizeof *g->accesses);
    if (!g->sorted || !g->accesses)
        return FAIL_HOST_MEMORY("a graph's commands");
    for (size_t i = 0; i < alike->sorted_count; i++) {
        g->sorted[i] = g->list->commands[alike->sorted[i]->index];
        g->sorted[i]->level = alike->sorted[i]->level;
    }
    memcpy(g->accesses, alike->accesses, alike->access_count * sizeof *g->accesses);
    g->sorted_count = alike->sorted_count;
    g->secondary_count = alike->secondary_count;
    g->level_count = alike->level_count;
    g->access_count = alike->access_count;
    return MILLRACE_OK;
}

static millrace_status build(compiled_graph *g, const compiled_graph *alike)
{
    TRY(alike ? copy_analysis(g, alike) : sort_commands(g));
    TRY(record_secondary(g));
    g->base.has_sections = g->gates != NULL;
    list_kernels(g);
    command_list_close(g->list);
    return alike ? MILLRACE_OK : merge_accesses(g);
}

millrace_status compiled_graph_create(device *d, command_list *recorded,
                                      const compiled_graph *alike, compiled_graph **result)
{
    handle *entry;
    millrace_status status = handle_take(&compiled_graph_table, &entry);
    if (status != MILLRACE_OK) {
        command_list_free(recorded);
        return status;
    }
    compiled_graph *g = (compiled_graph *)entry;
    memset(&g->base.pace, 0, sizeof *g - offsetof(compiled_graph, base.pace));
    g->device = d;
    g->list = recorded;
    /* No user has its handle, so only its pins keep it alive. */
    handle_revoke(entry, device_publish_object(d, entry));
    status = build(g, alike);
    if (status == MILLRACE_OK)
        *result = g;
    else
        handle_unpin(entry);
    return status;
}
