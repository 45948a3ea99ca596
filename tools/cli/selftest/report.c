/* Describes the system, the device and each check's outcome. The text is kept short enough to paste
 * into a bug report. */
#include "tools/cli/selftest/report.h"

#include "tools/cli/base/json.h"
#include "tools/cli/commands/commands.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

static const struct {
    const char *name, *text;
} verdicts[VERDICT_COUNT] = {
    [HELPED] = {"helped", "passes with MILLRACE_DISABLE="},
    [NOTHING_HELPS] = {"nothing helps", "no value of MILLRACE_DISABLE helps"},
    [INTERMITTENT] = {"intermittent",
                      "also passed with nothing changed, so no value can be said to help"},
    [OUT_OF_TIME] = {"out of time", "the time for retries ran out; name it with --only"},
};

bool settings_read(arena *memory, setting **settings)
{
    uv_env_item_t *items;
    int count, error = uv_os_environ(&items, &count);
    if (error)
        return fail("cannot read the environment: %s", uv_strerror(error));
    bool has_room = true;
    for (int i = count - 1; has_room && i >= 0; i--) {
        if (strncmp(items[i].name, "MILLRACE_", 9) != 0 && strncmp(items[i].name, "VK_", 3) != 0)
            continue;
        setting *each = ARENA_NEW(memory, setting);
        const char *name = arena_format(memory, "%s", items[i].name);
        const char *value = arena_format(memory, "%s", items[i].value);
        has_room = each && name && value;
        if (has_room) {
            *each = (setting){name, value, *settings};
            *settings = each;
        }
    }
    uv_os_free_environ(items, count);
    return has_room;
}

size_t count_outcome(const selftest *s, outcome wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++)
        count += s->results[i].outcome == wanted;
    return count;
}

static uv_utsname_t system_name(void)
{
    uv_utsname_t name;
    return uv_os_uname(&name) == 0 ? name : (uv_utsname_t){.sysname = "unknown"};
}

/* ---- Text ----------------------------------------------------------------------------------- */

static const char *text_of(const cJSON *device, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(device, key));
    return text ? text : "none";
}

static double number_of(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(object, key));
}

static void print_device(arena *memory, const cJSON *device)
{
    const cJSON *limits = cJSON_GetObjectItem(device, "limits");
    printf("device:   %s (%s; %04x:%04x; %.0f MiB; queues: %.0f)\n", text_of(device, "name"),
           text_of(device, "kind"), (unsigned)number_of(device, "vendor_id"),
           (unsigned)number_of(device, "device_id"), number_of(limits, "memory_size") / (1 << 20),
           number_of(limits, "queue_count"));
    printf("driver:   %s; Vulkan %s\n", text_of(device, "driver"), text_of(device, "vulkan"));
    printf("groups:   %.0f threads; %.0f bytes shared; subgroups of %.0f (%.0f to %.0f)\n",
           number_of(limits, "max_group_threads"), number_of(limits, "max_shared_memory"),
           number_of(limits, "subgroup_size"), number_of(limits, "min_subgroup_size"),
           number_of(limits, "max_subgroup_size"));
    printf("products: %s\n", text_of(device, "matrix_path"));

    const cJSON *features = cJSON_GetObjectItem(device, "features");
    const char **names = arena_array(memory, cJSON_GetArraySize(features), sizeof *names);
    size_t count = 0;
    for (const cJSON *each = features && names ? features->child : NULL; each; each = each->next)
        names[count++] = each->valuestring;
    print_name_list("features:", names, count);
}

static bool have_same_outcome(const result *a, const result *b)
{
    return a->outcome == b->outcome &&
           (a->outcome != SKIPPED || strcmp(a->message, b->message) == 0);
}

/* Lists the checks from `first` on that have its outcome, by groups, as in "gemm/{f32,f64}". */
static void print_names(const selftest *s, const result *first)
{
    const char **names = arena_array(s->memory, s->count, sizeof *names);
    size_t count = 0;
    for (const result *r = first, *end = s->results + s->count; names && r < end;) {
        const char *group = r->check->name, *members = "";
        int length = (int)strcspn(group, "/") + 1;
        for (; r < end && strncmp(r->check->name, group, length) == 0; r++)
            if (members && have_same_outcome(r, first))
                members = arena_format(s->memory, "%s,%s", members, r->check->name + length);
        if (members && *members++) {
            names[count] = arena_format(s->memory, strchr(members, ',') ? "%.*s{%s}" : "%.*s%s",
                                        length, group, members);
            count += names[count] != NULL;
        }
    }
    print_name_list(" ", names, count);
}

/* Prints a list for each reason that the outcome has. */
static void print_lists(const selftest *s, outcome wanted)
{
    for (const result *r = s->results; r < s->results + s->count; r++) {
        bool is_first = r->outcome == wanted;
        for (const result *earlier = s->results; earlier < r; earlier++)
            is_first &= !have_same_outcome(earlier, r);
        if (!is_first)
            continue;
        if (wanted == SKIPPED)
            printf("\nskipped, because %s:\n", r->message);
        else
            puts(wanted == PASSED ? "\npassed:" : "\nnot run, because the device stayed unusable:");
        print_names(s, r);
    }
}

void print_results(const selftest *s, const setting *settings)
{
    uv_utsname_t name = system_name();
    printf("millrace %s selftest\nsystem:   %s %s %s (%s)\n", millrace_version(), name.sysname,
           name.release, name.machine, name.version);
    if (s->device)
        print_device(s->memory, s->device);
    printf("settings:%s", settings ? "" : " none\n");
    for (const setting *each = settings; each; each = each->next)
        printf("%*s%s=%s\n", each == settings ? 1 : 10, "", each->name, each->value);

    print_lists(s, PASSED);
    print_lists(s, SKIPPED);
    print_lists(s, NOT_RUN);
    const result *end = s->results + s->count;
    if (count_outcome(s, TIMED))
        puts("\ntimed:");
    for (const result *r = s->results; r < end; r++)
        if (r->outcome == TIMED)
            printf("  %-16s %10.2f %-8s %s\n", r->check->name, r->value, r->check->family->unit,
                   r->message);
    if (count_outcome(s, FAILED_CHECK))
        putchar('\n');
    for (const result *r = s->results; r < end; r++)
        if (r->outcome == FAILED_CHECK)
            printf("FAILED %s: %s\n", r->check->name, r->message);
}

void print_verdict(const result *failed)
{
    printf("retried %s: %s%s\n", failed->check->name, verdicts[failed->verdict].text,
           failed->remedy ? failed->remedy : "");
}

void print_summary(const selftest *s, double seconds)
{
    putchar('\n');
    for (outcome each = PASSED; each < OUTCOME_COUNT; each++)
        printf("%u %s, ", (unsigned)count_outcome(s, each), outcome_names[each]);
    if (count_outcome(s, NOT_RUN))
        printf("%u not run, ", (unsigned)count_outcome(s, NOT_RUN));
    printf("in %.1f s\n", seconds);
}

/* ---- JSON ----------------------------------------------------------------------------------- */

static void describe_result(cJSON *json, const result *r)
{
    json_add_string(json, "name", r->check->name);
    json_add_string(json, "outcome", outcome_names[r->outcome]);
    json_add_string(json, "message", r->message && *r->message ? r->message : NULL);
    if (r->outcome == TIMED) {
        json_add_decimal(json, "value", r->value);
        json_add_string(json, "unit", r->check->family->unit);
    } else if (r->outcome == FAILED_CHECK) {
        json_add_string(json, "retry", verdicts[r->verdict].name);
        json_add_string(json, "disable", r->remedy);
    }
}

bool print_json_report(const selftest *s, const setting *settings, double seconds,
                       const failure *error)
{
    cJSON *json = json_new_tree();
    json_add_bool(json, "ok", !error);
    json_add_unsigned(json, "exit_code", error ? error->code : EXIT_DONE);
    json_add_string(json, "error", error ? error->message : NULL);
    json_add_string(json, "version", millrace_version());

    uv_utsname_t name = system_name();
    cJSON *system = json_add_object(json, "system");
    json_add_string(system, "name", name.sysname);
    json_add_string(system, "release", name.release);
    json_add_string(system, "version", name.version);
    json_add_string(system, "machine", name.machine);

    /* If memory runs out here, the NULL makes the tree refuse to be printed. */
    char *device = s->device ? cJSON_PrintUnformatted(s->device) : NULL;
    json_add_raw(json, "device", s->device ? device : "null");
    cJSON_free(device);

    cJSON *variables = json_add_object(json, "settings");
    for (const setting *each = settings; each; each = each->next)
        json_add_string(variables, each->name, each->value);
    cJSON *checks = json_add_list(json, "checks");
    for (size_t i = 0; i < s->count; i++)
        describe_result(json_add_object(checks, NULL), &s->results[i]);
    json_add_decimal(json, "seconds", seconds);
    return json_print_line(json);
}
