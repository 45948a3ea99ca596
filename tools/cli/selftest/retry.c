/* Runs a failed check again with optional paths disabled: each alone, and then all together. */
#include "tools/cli/selftest/retry.h"

#include <string.h>
#include <uv.h>

/* The features that make the library take another path. Disabling one also disables those that
 * depend on it, so they come first, and the first that helps costs the least. */
static const char *const paths[] = {
    "cudaKernels",
    "shaderBFloat16Type",
    "cooperativeMatrix",
    "shaderFloat16",
    "subgroupSizeControl",
    "multipleQueues",
    "pushDescriptor",
    "conditionalRendering",
    "unifiedMemory",
    "mappedDeviceMemory",
    "externalMemoryHost",
    "robustBufferAccess2",
    "robustBufferAccess",
    "robustImageAccess",
    "bufferDeviceAddress",
    "timestamps",
    "memoryBudget",
    "shaderSignedZeroInfNanPreserveFloat32",
    "shaderSignedZeroInfNanPreserveFloat64",
};

enum {
    PATH_COUNT = sizeof paths / sizeof *paths,
    /* A value helps only if the check fails without it and passes with it, so many times by turns.
     * A check that fails at random, at whatever rate, does that at most once in 4^5 tries. */
    CONFIRMATIONS = 5
};

typedef uint32_t path_set;

typedef struct search {
    selftest *test;
    result *failed;
    const char *users_value;
    double deadline;
    bool is_broken; /* with a failure recorded */
} search;

static bool is_over(const search *s)
{
    return s->is_broken || s->failed->verdict != NOT_RETRIED;
}

static const char *value_of(const search *s, path_set set)
{
    const char *value = s->users_value;
    for (size_t i = 0; value && i < PATH_COUNT; i++)
        if (set >> i & 1)
            value = arena_format(s->test->memory, "%s%s%s", value, *value ? "," : "", paths[i]);
    return value;
}

/* A check that is skipped for want of a disabled feature has not passed. */
static bool passes_without(search *s, path_set set)
{
    if (!is_over(s) && (double)uv_hrtime() > s->deadline)
        s->failed->verdict = OUT_OF_TIME;
    if (is_over(s))
        return false;
    result again = {.check = s->failed->check};
    const char *value = value_of(s, set);
    s->is_broken = !value ||
                   !(uv_os_setenv("MILLRACE_DISABLE", value) == 0 ||
                     fail("cannot set MILLRACE_DISABLE for a retry")) ||
                   !child_run(s->test, &again, 1);
    return again.outcome == PASSED || again.outcome == TIMED;
}

static bool still_fails(search *s)
{
    if (passes_without(s, 0))
        s->failed->verdict = INTERMITTENT;
    return !is_over(s);
}

static void confirm(search *s, path_set set)
{
    for (int i = 0; i < CONFIRMATIONS; i++)
        if (!still_fails(s) || !passes_without(s, set))
            return;
    s->failed->verdict = HELPED;
    s->failed->remedy = value_of(s, set);
    s->is_broken = !s->failed->remedy;
}

/* If the device never opened, it may have any feature. */
static path_set paths_of_device(const search *s)
{
    const char *needed = s->failed->check->family->feature;
    path_set set = 0;
    for (size_t i = 0; i < PATH_COUNT; i++) {
        bool has_it = !s->test->device;
        const cJSON *features = cJSON_GetObjectItem(s->test->device, "features");
        for (const cJSON *each = features ? features->child : NULL; each; each = each->next)
            has_it |= strcmp(each->valuestring, paths[i]) == 0;
        if (has_it && !(needed && strcmp(needed, paths[i]) == 0))
            set |= (path_set)1 << i;
    }
    return set;
}

bool retry(selftest *test, result *failed, const char *users_value, double deadline)
{
    search s = {test, failed, users_value, .deadline = deadline};
    path_set all = paths_of_device(&s);
    still_fails(&s);
    for (path_set one = 1; one && one <= all; one *= 2)
        if (all & one && passes_without(&s, one))
            confirm(&s, one);
    if (all && passes_without(&s, all)) {
        /* The value is shortened to those features that it needs. */
        for (path_set one = 1; one && one <= all; one *= 2)
            if (all & one && all != one && passes_without(&s, all & ~one))
                all &= ~one;
        confirm(&s, all);
    }
    if (!is_over(&s))
        failed->verdict = NOTHING_HELPS;
    return !s.is_broken;
}
