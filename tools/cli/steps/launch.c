/* The launch step. Its arguments are built once; a run only fills in today's handles. */
#include "tools/cli/plan/arguments.h"
#include "tools/cli/plan/block.h"
#include "tools/cli/steps/step.h"

#include <inttypes.h>
#include <string.h>

typedef struct launch {
    const named_kernel *kernel;
    millrace_grid groups;
    arguments bound;
    block push;
} launch;

static bool read_axis(const plan *batch, const cJSON *node, int axis, uint32_t per_group,
                      uint32_t *groups)
{
    uint64_t count = 0;
    if (!field_count(node, &count))
        return false;
    count = count / per_group + (count % per_group != 0);
    uint32_t limit = batch->device.id ? batch->adapter.max_groups[axis] : UINT32_MAX;
    if (count > limit)
        return fail_at(node,
                       "%" PRIu64 " workgroups along %c are past the device's limit of %u; use "
                       "larger workgroups, another axis or several launches",
                       count, "xyz"[axis], limit);
    *groups = (uint32_t)count;
    return true;
}

static bool read_grid(const plan *batch, const cJSON *node, launch *work)
{
    const cJSON *sizes;
    if (!field_one_of(node, KEYS("groups", "threads"), &sizes))
        return false;
    if (!sizes)
        return fail("a launch needs \"threads\" or \"groups\"");
    int rank = cJSON_IsArray(sizes) ? cJSON_GetArraySize(sizes) : 1;
    if (rank < 1 || rank > 3)
        return field_mismatch(sizes, "1 to 3 sizes");

    bool in_threads = strcmp(sizes->string, "threads") == 0;
    uint32_t groups[3] = {1, 1, 1};
    for (int axis = 0; axis < rank; axis++)
        if (!read_axis(batch, cJSON_IsArray(sizes) ? cJSON_GetArrayItem(sizes, axis) : sizes, axis,
                       in_threads ? work->kernel->reflection->group_size[axis] : 1, &groups[axis]))
            return false;
    if (groups[0] && !groups[1] && !groups[2])
        return fail_at(sizes, "the zeros would make this launch do nothing; an unused size is 1");
    work->groups = (millrace_grid){groups[0], groups[1], groups[2]};
    return true;
}

static bool read_push(plan *batch, const cJSON *node, launch *work)
{
    const millrace_reflection *shader = work->kernel->reflection;
    if (!shader->push || !shader->push->member_count)
        return !node || (cJSON_IsObject(node) && !node->child) ||
               fail_at(node, "kernel \"%s\" has no push block", work->kernel->name);
    if (node)
        return block_compile(batch, node, shader->push, shader->push_size, &work->push);
    failure_record(EXIT_BAD_INPUT, NULL, "\"push\" is missing; kernel \"%s\" needs",
                   work->kernel->name);
    for (size_t i = 0; i < shader->push->member_count; i++) {
        const char *name = shader->push->members[i]->name;
        failure_append("%s \"%s\"", i ? "," : "", *name ? name : "(no name)");
    }
    return false;
}

static bool compile_launch(plan *batch, const cJSON *subject, step *compiled)
{
    launch *work = compiled->details;
    work->kernel = plan_look_up(&batch->kernels, "kernel", subject);
    if (!work->kernel || !read_grid(batch, compiled->node, work) ||
        !read_push(batch, field_find(compiled->node, "push"), work))
        return false;
    bool grid_is_empty = !work->groups.x || !work->groups.y || !work->groups.z;
    return arguments_compile(batch, compiled->node, work->kernel, grid_is_empty, &work->push,
                             &work->bound);
}

static bool run_launch(execution *run, const step *compiled)
{
    const launch *work = compiled->details;
    const arguments *bound = &work->bound;
    return arguments_refresh(bound, step_stream(run, compiled)) && block_refresh(&work->push) &&
           succeeded(millrace_launch(step_stream(run, compiled), work->kernel->handle, work->groups,
                                     bound->args, bound->count, work->push.data,
                                     work->kernel->reflection->push_size));
}

const step_kind launch_step = {KEYS("launch", "groups", "threads", "args", "push", "stream"),
                               sizeof(launch), compile_launch, run_launch, STEP_ON_DEVICE};
