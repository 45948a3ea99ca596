/* Compiles and runs lists of steps, through the table of step kinds. */
#include "tools/cli/steps/step.h"

#include "tools/cli/steps/statuses.h"

#include <string.h>

enum {
    MAX_STEPS = 1000000 /* as written: a repeat's rounds do not count */
};

static const step_kind *const kinds[] = {
    &launch_step, &op_step,          &copy_step,  &fill_step, &repeat_step, &record_step,
    &wait_step,   &synchronize_step, &print_step, &save_step, &expect_step, &declare_step,
    &write_step,  &copy_texels_step, &if_step,    NULL,
};

static const step_kind *kind_named(const char *key)
{
    const step_kind *const *kind = kinds;
    while (*kind && strcmp((*kind)->keys[0], key) != 0)
        kind++;
    return *kind;
}

static bool any_kind_allows(const char *key)
{
    for (const step_kind *const *kind = kinds; *kind; kind++)
        if (field_is_among(key, (*kind)->keys))
            return true;
    return op_step_allows(key);
}

static bool fail_without_kind(const cJSON *node)
{
    const cJSON *stranger = node->child;
    while (stranger && (field_is_remark(stranger) || any_kind_allows(stranger->string)))
        stranger = stranger->next;
    suggestion guess = {.given = stranger ? stranger->string : ""};
    for (const step_kind *const *kind = kinds; *kind; kind++)
        suggestion_offer(&guess, (*kind)->keys[0]);
    if (stranger)
        failure_record(EXIT_BAD_INPUT, stranger, "unknown kind of step \"%s\"", stranger->string);
    else
        failure_record(EXIT_BAD_INPUT, node, "the step does not say what to do");
    return suggest(&guess);
}

static bool compile_step(plan *batch, const cJSON *node, step *compiled)
{
    const cJSON *subject = NULL;
    if (!field_object(node))
        return false;
    *compiled = (step){.node = node, .stream = batch->stream};
    FOR_EACH_CHILD (member, node) {
        const step_kind *kind = kind_named(member->string);
        if (kind && subject)
            return fail_at(member, "\"%s\" and \"%s\" cannot be one step; make them two",
                           subject->string, member->string);
        if (kind) {
            subject = member;
            compiled->kind = kind;
        }
    }
    if (!subject)
        return fail_without_kind(node);
    batch->total_work += batch->times_run;
    compiled->details = arena_array(&batch->memory, 1, compiled->kind->details_size);
    return compiled->details &&
           (compiled->kind == &op_step || field_check_keys(node, compiled->kind->keys)) &&
           stream_compile(batch, field_find(node, "stream"), &compiled->stream) &&
           compiled->kind->compile(batch, subject, compiled);
}

static bool is_only_a_remark(const cJSON *node)
{
    return cJSON_IsObject(node) && node->child && !node->child->next &&
           field_is_remark(node->child);
}

static bool count_steps(const cJSON *owner, size_t *count)
{
    const cJSON *list = cJSON_IsObject(owner) ? field_find(owner, "steps") : NULL;
    if (!cJSON_IsArray(list))
        return true;
    *count += (size_t)cJSON_GetArraySize(list);
    if (*count > MAX_STEPS)
        return fail_at(list, "the batch is past the limit of %d steps; use \"repeat\"", MAX_STEPS);
    FOR_EACH_CHILD (node, list)
        if (!count_steps(node, count))
            return false;
    return true;
}

bool steps_check_count(const cJSON *root)
{
    size_t count = 0;
    return count_steps(root, &count);
}

bool steps_compile(plan *batch, const cJSON *owner, step_list *compiled)
{
    const cJSON *list = field_require(owner, "steps");
    if (!list || !field_list(list))
        return false;
    size_t count = (size_t)cJSON_GetArraySize(list);
    compiled->steps = arena_array(&batch->memory, count, sizeof *compiled->steps);
    if (!compiled->steps)
        return false;
    batch->depth++;
    FOR_EACH_CHILD (node, list) {
        if (is_only_a_remark(node))
            continue;
        step *next = &compiled->steps[compiled->count++];
        if (!compile_step(batch, node, next))
            return blame(node);
        if (batch->depth == 1) {
            next->statuses = batch->unclaimed_statuses;
            batch->unclaimed_statuses = NULL;
        }
    }
    batch->depth--;
    return true;
}

bool steps_run(execution *run, const step_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const step *next = &list->steps[i];
        if (!next->kind->run(run, next) || !statuses_check(run, next->statuses) ||
            !declarations_end(next))
            return blame(next->node);
        if (!run->replays.recording)
            progress_advance(&run->progress, 1);
    }
    return true;
}
