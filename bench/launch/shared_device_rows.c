/* The rows in which Millrace works on an application's Vulkan device. */
#include "bench/launch/handover.h"

/* Each lives while one row is measured. The usual peer has no graphics queue, so plain Vulkan gets
 * a device of its own here too. */
static vulkan_peer *application, *plain;

static const char *open_application(const millrace_adapter_info *adapter)
{
    const char *absent;
    application = vulkan_peer_open(adapter, VULKAN_DRAWS_BESIDE_MILLRACE, &absent);
    return absent;
}

static void close_application(void)
{
    vulkan_peer_close(application);
}

static const char *open_both(const millrace_adapter_info *adapter)
{
    const char *absent = open_application(adapter);
    if (!absent)
        plain = vulkan_peer_open(adapter, VULKAN_COMPUTES_AND_DRAWS, &absent);
    if (!absent && plain->compute_family != application->compute_family)
        bench_fail("Millrace computes on queue family %u, but plain Vulkan on family %u",
                   application->compute_family, plain->compute_family);
    return absent;
}

static void close_both(void)
{
    vulkan_peer_close(plain);
    close_application();
}

static bench_context on_device_of(vulkan_peer *peer, const bench_context *context)
{
    return (bench_context){.quick = context->quick, .device = peer->adopted, .vulkan = peer};
}

static double adopted_over_own(const bench_context *context, const void *parameters)
{
    /* The devices take turns to go first, as contestants do. */
    static unsigned runs;
    const bench_context contexts[2] = {on_device_of(application, context), *context};
    double times[2];
    for (unsigned turn = 0; turn < 2; turn++) {
        unsigned device = (runs + turn) % 2;
        times[device] = launch_on_millrace(&contexts[device], parameters);
    }
    runs++;
    return times[0] / times[1];
}

static double handover_on_application(const bench_context *context, const void *parameters)
{
    bench_context own = on_device_of(application, context);
    return handover_on_millrace(&own, parameters);
}

static double handover_on_plain(const bench_context *context, const void *parameters)
{
    bench_context own = on_device_of(plain, context);
    return handover_on_vulkan(&own, parameters);
}

/* Their targets are close to the spread of a round, so both have as many rounds as a row can. */
static const bench_row shared_device_rows[] = {
    {.name = "adopted-dependent",
     .unit = "x own device",
     .method =
         "the time of the dependent launches on an adopted device, over that on Millrace's own",
     .parameters = LAUNCH_DEPENDENT_JOB,
     .millrace = adopted_over_own,
     .open = open_application,
     .close = close_application,
     .opens_vulkan = true,
     .repeats = BENCH_MAX_REPEATS,
     .targets = {{.bound = BENCH_AT_MOST, .limit = 1.05}}},
    {.name = "handover",
     .unit = "us/trip",
     .method = "500 trips of a buffer to a graphics queue and back, with a launch on each side; "
               "2 are in flight, and all commands are recorded anew, since each launch differs",
     .parameters = LAUNCH_JOB(.count = 500 * HANDOVER_LAUNCHES_PER_TRIP,
                              .quick_count = 8 * HANDOVER_LAUNCHES_PER_TRIP),
     .millrace = handover_on_application,
     .vulkan = handover_on_plain,
     .open = open_both,
     .close = close_both,
     .opens_vulkan = true,
     .repeats = BENCH_MAX_REPEATS,
     .targets = {{BENCH_AT_MOST, 1.2, BENCH_VULKAN}}},
};

BENCH_ROWS(shared_device_rows)
