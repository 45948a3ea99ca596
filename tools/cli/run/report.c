/* Writes the --json report of `run` and `check` in pieces. cJSON prints every piece but the
 * elements of an array, which would need a node each. */
#include "tools/cli/run/report.h"

#include "tools/cli/base/warnings.h"

#include <stdio.h>

static const char *const before_member[] = {
    [REPORT_NOT_BEGUN] = "{",
    [REPORT_AFTER_MEMBER] = ", ",
    [REPORT_BEFORE_FIRST_PRINT] = "], ",
    [REPORT_AFTER_PRINT] = "], ",
};

bool report_add_members(report *json, cJSON *members, bool done)
{
    flockfile(stdout);
    bool printed = json_print_members(before_member[json->place], members);
    if (printed)
        json->place = REPORT_AFTER_MEMBER;
    funlockfile(stdout);
    cJSON_Delete(members);
    return done && (printed || fail(JSON_OUT_OF_MEMORY));
}

void report_begin_prints(report *json)
{
    flockfile(stdout);
    printf("%s\"prints\": [", before_member[json->place]);
    json->place = REPORT_BEFORE_FIRST_PRINT;
    funlockfile(stdout);
}

bool report_add_print(report *json, const char *name, const array *values)
{
    cJSON *members = json_new_tree();
    json_add_string(members, "name", name);
    json_add_string(members, "dtype", dtype_describe(values->dtype)->name);
    cJSON *sizes = json_add_list(members, "shape");
    for (uint32_t axis = 0; axis < values->shape.rank; axis++)
        json_add_unsigned(sizes, NULL, values->shape.sizes[axis]);

    flockfile(stdout);
    bool printed = json_print_members(json->place == REPORT_AFTER_PRINT ? ", {" : "{", members);
    if (printed) {
        fputs(", \"data\": ", stdout);
        array_print(values, true);
        putchar('}');
        json->place = REPORT_AFTER_PRINT;
    }
    funlockfile(stdout);
    cJSON_Delete(members);
    return printed || fail(JSON_OUT_OF_MEMORY);
}

bool report_end(report *json, exit_code code, const char *error)
{
    cJSON *outcome = json_new_tree();
    warnings_add_to(outcome);
    json_add_bool(outcome, "ok", code == EXIT_DONE);
    json_add_unsigned(outcome, "exit_code", code);
    json_add_string(outcome, "error", error);

    flockfile(stdout);
    bool printed = json_print_members(before_member[json->place], outcome);
    if (!printed)
        printf("%s\"ok\": false, \"exit_code\": %d, \"error\": \"" JSON_OUT_OF_MEMORY "\"",
               before_member[json->place], code == EXIT_DONE ? EXIT_BAD_INPUT : code);
    puts("}");
    funlockfile(stdout);
    cJSON_Delete(outcome);
    return printed;
}
