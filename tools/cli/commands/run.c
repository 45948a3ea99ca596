/* `millrace run` and `millrace check`: the same work, up to the point where the plan is run. */
#include "tools/cli/commands/commands.h"
#include "tools/cli/run/execution.h"

/* A batch can be checked without a device, so why there is none is kept for later. */
typedef struct device_choice {
    millrace_device device;
    failure why_none;
} device_choice;

static void choose_device(const options *given, device_choice *choice)
{
    const char *adapter = given->given[OPTION_DEVICE].values[0];
    if (succeeded(millrace_device_open(MILLRACE_DESC(millrace_device_desc, .adapter = adapter),
                                       &choice->device)))
        return;
    choice->device = (millrace_device){0};
    choice->why_none = *failure_last();
    choice->why_none.code = EXIT_DEVICE;
}

static bool have_device(const device_choice *choice)
{
    if (!choice->device.id)
        *failure_last() = choice->why_none;
    return choice->device.id;
}

static bool run_plan(plan *batch, const device_choice *choice, json_writer *json)
{
    if (!have_device(choice))
        return false;
    if (batch->adapter.kind == MILLRACE_ADAPTER_CPU)
        tell_user("note: running on the CPU (%s), not on a GPU; `millrace devices` lists adapters",
                  batch->adapter.name);
    return execute(batch, json);
}

static bool report_check(plan *batch, const device_choice *choice, json_writer *json)
{
    if (batch->options->given[OPTION_DEVICE].count && !have_device(choice))
        return false;
    if (!choice->device.id)
        tell_user("note: a device's limits and features were not checked: %s",
                  choice->why_none.message);
    if (!json)
        printf("%s: ok\n", batch->source->name);
    return true;
}

static void end_report(json_writer *json, bool done)
{
    json_bool(json, "ok", done);
    json_unsigned(json, "exit_code", done ? EXIT_DONE : failure_last()->code);
    json_string(json, "error", done ? NULL : failure_last()->message);
    json_close(json, '}');
}

static bool with_plan(options *given, bool (*use)(plan *, const device_choice *, json_writer *))
{
    json_writer writer = {0}, *json = given->given[OPTION_JSON].count ? &writer : NULL;
    document source;
    device_choice choice = {0};
    plan batch = {.source = &source, .options = given};

    bool done = document_load(&source, given->operand);
    if (done) {
        choose_device(given, &choice);
        done = plan_compile(&batch, choice.device);
    }
    if (json) {
        json_open(json, NULL, '{');
        json_string(json, "device", batch.adapter.name);
    }
    done = done && use(&batch, &choice, json);
    if (!done)
        document_locate_failure(&source);

    /* The first failure is the cause; a lost device repeats itself on closing. */
    millrace_status closed = choice.device.id ? millrace_device_close(choice.device) : MILLRACE_OK;
    done = done && succeeded(closed);
    if (json)
        end_report(json, done);
    plan_free(&batch);
    document_free(&source);
    return done;
}

bool command_run(options *given)
{
    return with_plan(given, run_plan);
}

bool command_check(options *given)
{
    return with_plan(given, report_check);
}
