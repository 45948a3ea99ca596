/* Sums the time of launches for a profile. They are summed by their kernel's label, so a kernel
 * that is created again stays in one row. */
#include "streams/trace/profile.h"

#include "runtime/base/monitor.h"
#include "runtime/base/process.h"
#include "streams/trace/listeners.h"

#include <stdlib.h>
#include <string.h>

typedef struct row {
    millrace_profile_row sums;
    char label[];
} row;

typedef struct table {
    millrace_profile whole;
    /* Each points to the start of a `row`. They are sorted by label until the profile ends. */
    millrace_profile_row **rows;
    millrace_status loss;
    const char *loss_reason;
} table;

static monitor lock; /* guards `running` and its rows */
static table *running;

static millrace_profile_row *find_or_add(table *t, const char *label)
{
    size_t count = t->whole.row_count, size = strlen(label) + 1;
    size_t place = 0;
    for (size_t end = count; place < end;) {
        size_t middle = (place + end) / 2;
        int order = strcmp(t->rows[middle]->kernel, label);
        if (order == 0)
            return t->rows[middle];
        if (order < 0)
            place = middle + 1;
        else
            end = middle;
    }
    millrace_profile_row **grown = realloc(t->rows, (count + 1) * sizeof(millrace_profile_row *));
    if (!grown)
        return NULL;
    t->rows = grown;
    row *added = calloc(1, sizeof *added + size);
    if (!added)
        return NULL;
    added->sums.kernel = memcpy(added->label, label, size);
    memmove(&t->rows[place + 1], &t->rows[place], (count - place) * sizeof(millrace_profile_row *));
    t->whole.row_count++;
    return t->rows[place] = &added->sums;
}

void profile_add(const char *label, uint64_t elapsed_ns)
{
    monitor_enter(&lock);
    table *t = running;
    millrace_profile_row *sums = t ? find_or_add(t, label) : NULL;
    if (sums) {
        sums->count++;
        sums->total_ns += elapsed_ns;
        t->whole.total_ns += elapsed_ns;
    }
    monitor_leave(&lock);
    if (t && !sums)
        profile_note_loss(MILLRACE_ERROR_OUT_OF_MEMORY, "out of host memory");
}

void profile_note_loss(millrace_status status, const char *reason)
{
    monitor_enter(&lock);
    if (running) {
        running->loss = status;
        running->loss_reason = reason;
    }
    monitor_leave(&lock);
}

millrace_status profile_open(void)
{
    millrace_status status = MILLRACE_OK;
    monitor_enter(&lock);
    if (running)
        status = FAIL_INVALID("a profile is running; end it first");
    else if ((running = calloc(1, sizeof *running)))
        atomic_fetch_or(&trace_listeners, TRACE_TO_PROFILE);
    else
        status = FAIL_HOST_MEMORY("a profile");
    monitor_leave(&lock);
    return status;
}

static int longest_first(const void *left, const void *right)
{
    const millrace_profile_row *one = *(millrace_profile_row *const *)left;
    const millrace_profile_row *other = *(millrace_profile_row *const *)right;
    if (one->total_ns != other->total_ns)
        return one->total_ns > other->total_ns ? -1 : 1;
    return strcmp(one->kernel, other->kernel);
}

millrace_status profile_close(const millrace_profile **result)
{
    monitor_enter(&lock);
    table *t = running;
    running = NULL;
    atomic_fetch_and(&trace_listeners, ~(unsigned)TRACE_TO_PROFILE);
    monitor_leave(&lock);
    if (!t)
        return FAIL_INVALID("no profile is running");
    millrace_status status = t->loss;
    if (status != MILLRACE_OK)
        status_set_text("the profile lacks launches: %s", t->loss_reason);
    if (status != MILLRACE_OK || !result) {
        millrace_profile_free(&t->whole);
        return status;
    }
    if (t->rows)
        qsort(t->rows, t->whole.row_count, sizeof(millrace_profile_row *), longest_first);
    t->whole.rows = (const millrace_profile_row *const *)t->rows;
    *result = &t->whole;
    return MILLRACE_OK;
}

void millrace_profile_free(const millrace_profile *profile)
{
    table *t = (table *)profile;
    if (!t)
        return;
    for (size_t i = 0; i < t->whole.row_count; i++)
        free(t->rows[i]);
    free(t->rows);
    free(t);
}
