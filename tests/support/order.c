/* Every pair of commands is compared: slow, but with nothing in common with the library's way. */
#include "tests/support/order.h"

#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct step {
    const spy_command *command;
    const spy_batch *batch;
    size_t batch_index;
} step;

/* A way to touch memory. */
typedef struct use {
    VkPipelineStageFlags stage;
    VkAccessFlags access;
    bool writes;
} use;

static use use_of(const spy_command *command, const spy_access *access)
{
    if (access->grid)
        return (use){VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT,
                     false};
    if (access->condition)
        return (use){VK_PIPELINE_STAGE_CONDITIONAL_RENDERING_BIT_EXT,
                     VK_ACCESS_CONDITIONAL_RENDERING_READ_BIT_EXT, false};
    if (command->kind == SPY_DISPATCH)
        return (use){VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                     VK_ACCESS_SHADER_READ_BIT | (access->writes ? VK_ACCESS_SHADER_WRITE_BIT : 0),
                     access->writes};
    return (use){VK_PIPELINE_STAGE_TRANSFER_BIT,
                 access->writes ? VK_ACCESS_TRANSFER_WRITE_BIT : VK_ACCESS_TRANSFER_READ_BIT,
                 access->writes};
}

static const VkAccessFlags all_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

static bool has_access(VkAccessFlags given, VkAccessFlags wanted)
{
    given |= given & VK_ACCESS_MEMORY_WRITE_BIT ? all_writes : 0;
    given |= given & VK_ACCESS_MEMORY_READ_BIT ? ~all_writes : 0;
    return (given & wanted) == wanted;
}

static bool has_stage(VkPipelineStageFlags given, VkPipelineStageFlags wanted)
{
    return given & wanted ||
           (given & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT && wanted != VK_PIPELINE_STAGE_HOST_BIT);
}

/* A write after a read needs only the order of execution. A barrier that waits for kernels also
 * waits for the reading of their grids, which is a logically earlier stage. */
static bool orders(const spy_command *barrier, use earlier, use later)
{
    if (earlier.stage == VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT)
        earlier.stage |= VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    return barrier->kind == SPY_BARRIER && has_stage(barrier->from_stages, earlier.stage) &&
           has_stage(barrier->to_stages, later.stage) &&
           (!earlier.writes || (has_access(barrier->from_access, earlier.access & all_writes) &&
                                has_access(barrier->to_access, later.access)));
}

static bool accesses_conflict(const spy_access *a, const spy_access *b)
{
    return a->memory == b->memory && a->begin < b->end && b->begin < a->end &&
           (a->writes || b->writes);
}

static bool is_ordered(const step *earlier, use first, const step *later, use second)
{
    uint32_t queue = earlier->batch->queue;
    if (later->batch->follows[queue] > earlier->batch_index)
        return true;
    for (const step *between = earlier + 1; later->batch->queue == queue && between < later;
         between++) {
        if (between->batch->queue == queue && orders(between->command, first, second))
            return true;
    }
    return false;
}

static void blame(order_report *report, const step *at, const char *fault, const step *other)
{
    static const char *const kinds[] = {"dispatch", "copy", "fill", "barrier"};
    if (report->fault[0])
        return;
    int length = 0;
    for (const step *it = at; it; it = it == at ? other : NULL)
        length += snprintf(report->fault + length, sizeof report->fault - length,
                           "the %s at %td of batch %zu (queue %u)%s", kinds[it->command->kind],
                           it->command - it->batch->commands, it->batch_index, it->batch->queue,
                           it == at ? fault : "");
}

/* Returns whether the two conflict. */
static bool examine_pair(order_report *report, const step *earlier, const step *later)
{
    bool conflict = false;
    for (size_t i = 0; i < earlier->command->access_count; i++) {
        for (size_t j = 0; j < later->command->access_count; j++) {
            const spy_access *a = &earlier->command->accesses[i];
            const spy_access *b = &later->command->accesses[j];
            if (!accesses_conflict(a, b))
                continue;
            conflict = true;
            if (!is_ordered(earlier, use_of(earlier->command, a), later, use_of(later->command, b)))
                blame(report, later, " races with ", earlier);
        }
    }
    if (conflict && earlier->batch->queue == later->batch->queue)
        report->on_one_queue++;
    else if (conflict)
        report->across_queues++;
    return conflict;
}

static void examine_host_view(order_report *report, const step *at)
{
    const use host = {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, false};
    const spy_command *end = at->batch->commands + at->batch->command_count;
    for (size_t i = 0; i < at->command->access_count; i++) {
        const spy_access *access = &at->command->accesses[i];
        bool hidden = access->writes && access->mapped;
        for (const spy_command *later = at->command; hidden && later < end; later++)
            hidden = !orders(later, use_of(at->command, access), host);
        if (hidden)
            blame(report, at, " writes mapped memory with no barrier to the host", NULL);
    }
}

/* Such barriers stand around the application's commands, for all that those do not declare. */
static bool is_on_all_stages(const spy_command *barrier)
{
    return barrier->from_stages & barrier->to_stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
}

/* Returns the barrier between two steps of a batch, if there is just one beside those. */
static const step *only_barrier_between(const step *earlier, const step *later)
{
    const step *found = NULL;
    for (const step *at = earlier; earlier->batch == later->batch && at < later; at++) {
        if (at->command->kind != SPY_BARRIER || is_on_all_stages(at->command))
            continue;
        if (found)
            return NULL;
        found = at;
    }
    return found;
}

/* Returns whether the command reads a grid or a condition, and the barrier reaches that read. */
static bool guards_early_read(const spy_command *barrier, const spy_command *command)
{
    for (const spy_access *each = command->accesses;
         each < command->accesses + command->access_count; each++) {
        if ((each->grid || each->condition) && barrier->to_access & use_of(command, each).access)
            return true;
    }
    return false;
}

/* A replay is ordered as a whole, so a barrier between it and other work need not separate any two
 * commands. And the writer of a grid or a condition may be in any earlier batch. The
 * application's barriers are its own affair. */
static bool is_excused(const step *barrier)
{
    const spy_command *at = barrier->command;
    const spy_command *first = barrier->batch->commands;
    const spy_command *end = first + barrier->batch->command_count;
    if (at + 1 == end || barrier->batch->by_application || is_on_all_stages(at))
        return true;
    for (const spy_command *later = at; later < end; later++) {
        bool opens_replay = at == first || at[-1].replay != at->replay;
        if (guards_early_read(at, later) && (!at->replay || opens_replay))
            return true;
    }
    /* In a graph, commands between barriers on all stages have a level of their own. */
    if (at->replay)
        return is_on_all_stages(at + 1) || (at > first && is_on_all_stages(at - 1));
    const spy_command *earlier = at;
    while (earlier > first && !earlier[-1].replay && earlier[-1].kind != SPY_BARRIER)
        earlier--;
    return at[1].replay || (earlier > first && earlier[-1].replay);
}

static order_report examine(const spy_batch *const *batches, size_t count, bool any_barrier)
{
    step *steps = NULL;
    size_t step_count = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; batches[i]->result == VK_SUCCESS && j < batches[i]->command_count; j++) {
            steps = test_grow(steps, step_count, sizeof *steps);
            steps[step_count++] = (step){&batches[i]->commands[j], batches[i], i};
        }
    }

    order_report report = {0};
    bool *needed = test_allocate(step_count + 1);
    for (size_t later = 0; later < step_count; later++) {
        examine_host_view(&report, &steps[later]);
        for (size_t earlier = 0; earlier < later; earlier++) {
            if (!examine_pair(&report, &steps[earlier], &steps[later]))
                continue;
            const step *barrier = only_barrier_between(&steps[earlier], &steps[later]);
            if (barrier)
                needed[barrier - steps] = true;
        }
    }
    for (size_t i = 0; i < step_count && !any_barrier; i++) {
        if (steps[i].command->kind == SPY_BARRIER && !needed[i] && !is_excused(&steps[i]))
            blame(&report, &steps[i], " separates no conflict", NULL);
    }
    free(needed);
    free(steps);
    return report;
}

order_report order_examine(const spy_batch *const *batches, size_t count)
{
    return examine(batches, count, false);
}

static void print_batch(size_t index, const spy_batch *batch)
{
    fprintf(stderr, "batch %zu: queue %u, timeline %ju, %u waits\n", index, batch->queue,
            (uintmax_t)batch->timeline, batch->wait_count);
    for (size_t i = 0; i < batch->command_count; i++) {
        const spy_command *command = &batch->commands[i];
        fprintf(stderr, "  %zu:%s%s", i, command->replay ? " (replayed)" : "",
                command->kind == SPY_BARRIER ? " barrier" : "");
        for (size_t j = 0; j < command->access_count; j++) {
            const spy_access *access = &command->accesses[j];
            fprintf(stderr, " %s %ju[%ju, %ju)", access->writes ? "writes" : "reads",
                    (uintmax_t)access->memory, (uintmax_t)access->begin, (uintmax_t)access->end);
        }
        fputc('\n', stderr);
    }
}

static order_report check(const char *context, bool any_barrier)
{
    size_t count = spy_batch_count();
    const spy_batch **batches = test_allocate((count + 1) * sizeof *batches);
    for (size_t i = 0; i < count; i++)
        batches[i] = spy_batch_at(i);
    order_report report = examine(batches, count, any_barrier);
    for (size_t i = 0; report.fault[0] && i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "batch %zu ", i);
        if (strstr(report.fault, name))
            print_batch(i, batches[i]);
    }
    free(batches);
    ck_assert_msg(!report.fault[0], "%s: %s", context, report.fault);
    return report;
}

order_report order_check(const char *context)
{
    return check(context, false);
}

order_report order_check_races(const char *context)
{
    return check(context, true);
}
