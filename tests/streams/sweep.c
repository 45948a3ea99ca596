/* Fails the Nth call of the workload, for each N in turn, on a new device each time.
 * $MILLRACE_TEST_SWEEP=all does so on a GPU and under sanitizers too, and prints the counts. */
#include "streams/graph/split.h"
#include "tests/streams/workload.h"
#include "tests/support/cuda_mix.h"
#include "tests/support/folder.h"
#include "tests/support/heap.h"
#include "tests/support/sanitizers.h"
#include "tests/support/spy.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RUNS_ON_A_GPU = 2,       /* for each kind of fault: a GPU takes half a second to open */
    RUNS_WHEN_SANITIZED = 4, /* for each kind of fault and chapter */
    /* The same, in the chapters with an application, for which each run makes an instance too. */
    RUNS_WITH_AN_APPLICATION = 20,
    NO_FAULT = INT_MAX
};

typedef struct fault_kind {
    const char *name;
    VkResult result; /* VK_SUCCESS: it is the host's heap that fails */
    bool lasting;    /* until the program has had an error, which defeats the library's retries */
} fault_kind;

static struct {
    fault_kind kind;
    unsigned nth; /* 0: none is planned */
    char name[160];
} fault;

static const application_options *application_wanted; /* NULL: the library opens the device */

static void plan(unsigned nth)
{
    fault.nth = nth;
    if (fault.kind.result == VK_SUCCESS)
        heap_fail(nth, fault.kind.lasting);
    else if (fault.kind.lasting)
        spy_fail_from(nth, fault.kind.result);
    else
        spy_fail(NULL, nth, fault.kind.result);
}

static unsigned counted(void)
{
    return fault.kind.result == VK_SUCCESS ? heap_counted_requests() : spy_counted_calls();
}

static bool happened;            /* in the present run */
static unsigned faults_happened; /* in all runs so far */

static void end_fault(void)
{
    happened |= fault.kind.result == VK_SUCCESS ? heap_has_failed() : spy_has_failed();
    plan(0);
}

static void end_lasting_fault(void)
{
    if (fault.kind.lasting && fault.nth != NO_FAULT)
        end_fault();
}

static void check_error(millrace_status status, const char *call)
{
    end_fault();
    bool documented =
        fault.kind.result == VK_ERROR_DEVICE_LOST
            ? status == MILLRACE_ERROR_DEVICE_LOST
            : status == MILLRACE_ERROR_OUT_OF_MEMORY || status == MILLRACE_ERROR_SUBMIT;
    const char *message = millrace_last_error();
    bool explained = strstr(message, status == MILLRACE_ERROR_DEVICE_LOST ? "lost" : "memory") ||
                     strstr(message, "cannot start thread");
    if (!happened || !documented || !explained)
        ck_abort_msg("%s: %.200s gave %s (\"%.1000s\")", fault.name, call,
                     millrace_status_name(status), message);
}

/* Returns how many calls could have failed, up to the first error. */
static unsigned run_with_fault(workload_chapter chapter, unsigned nth)
{
    workload w = {.on_error = check_error, .before_closing = end_lasting_fault};
    size_t live_before = heap_live();
    long instances_before = spy_live(VK_OBJECT_TYPE_INSTANCE);
    snprintf(fault.name, sizeof fault.name, "%s, %s %u", chapter.name, fault.kind.name, nth);
    log_line(LOG_INFO, "%s", fault.name); /* $MILLRACE_LOG says where a crash was */
    w.app = application_wanted ? application_open(application_wanted) : NULL;
    workload_open(&w);
    happened = false;
    plan(nth);
    chapter.run(&w);
    unsigned count = counted();
    end_fault();
    ck_assert_msg(happened || count < nth, "%s: the call was made, but did not fail", fault.name);
    faults_happened += happened;

    bool lost = happened && fault.kind.result == VK_ERROR_DEVICE_LOST;
    if (!lost) {
        workload_recover(&w);
        happened = false;
        OK(chapter.run(&w));
    }
    millrace_status closed = workload_close(&w);
    if (!lost || closed != MILLRACE_ERROR_DEVICE_LOST)
        OK(closed);
    ck_assert_msg(spy_live(VK_OBJECT_TYPE_UNKNOWN) == 0, "%s: Vulkan objects leaked", fault.name);
    ck_assert_msg(spy_live(VK_OBJECT_TYPE_INSTANCE) == instances_before, "%s: an instance leaked",
                  fault.name);
    if (w.app)
        application_close(w.app);
    /* The first run makes what lasts as long as the process: tables of handles, and adapters. */
    ck_assert_msg(nth == NO_FAULT || heap_live() == live_before, "%s: host memory leaked",
                  fault.name);
    return count;
}

static bool wants_all(void)
{
    const char *wanted = getenv("MILLRACE_TEST_SWEEP");
    return wanted && strcmp(wanted, "all") == 0;
}

/* `runs` of 0 is all. A sample moves with $MILLRACE_TEST_FIRST_SEED.
 *
 * Timing decides how many calls a run makes, so a late fault may find no call to fail. If that was
 * so for the whole sample, the chapter's first call fails instead. */
static void sweep_chapter(workload_chapter chapter, unsigned runs)
{
    unsigned count = run_with_fault(chapter, NO_FAULT);
    unsigned stride = runs && count > runs ? (count + runs - 1) / runs : 1;
    unsigned first = 1 + (stride / 2 + test_setting("MILLRACE_TEST_FIRST_SEED", 0)) % stride;
    unsigned before = faults_happened;
    for (unsigned nth = first; nth <= count; nth += stride)
        run_with_fault(chapter, nth);
    if (count > 0 && faults_happened == before) {
        run_with_fault(chapter, 1);
        ck_assert_msg(faults_happened > before, "%s: the fault never happened", fault.name);
    }
    if (wants_all())
        fprintf(stderr, "%s, %s: %u faults\n", chapter.name, fault.kind.name,
                faults_happened - before);
}

static void start(fault_kind kind)
{
    fault.kind = kind;
    spy_skip_validation();
    spy_fake_exportable_timelines();
    enter_folder();
    setenv("MILLRACE_CACHE", "a", 1); /* GLSL is compiled once, and the cache is swept too */
    cuda_mix_prepare();
    heap_watch();
}

static void sweep_chapters(unsigned runs)
{
    const char *only = getenv("MILLRACE_TEST_CHAPTER");
    const workload_chapter *chapters =
        application_wanted ? workload_vulkan_chapters : workload_chapters;
    size_t count = application_wanted ? workload_vulkan_chapter_count : workload_chapter_count;
    for (size_t i = 0; i < count; i++) {
        if (!only || strcmp(only, chapters[i].name) == 0)
            sweep_chapter(chapters[i], runs);
    }
}

static void sweep(fault_kind kind)
{
    bool all = wants_all();
    millrace_adapter_info info = {.struct_size = sizeof info};
    start(kind);
    OK(millrace_adapter_describe(0, &info));
    if (!all && info.kind != MILLRACE_ADAPTER_CPU) {
        if (kind.lasting)
            test_skip("on a GPU it needs MILLRACE_TEST_SWEEP=all");
        sweep_chapter(
            (workload_chapter){"workload", application_wanted ? workload_run_vulkan : workload_run},
            RUNS_ON_A_GPU);
    } else if (!all && IS_SANITIZED) {
        sweep_chapters(RUNS_WHEN_SANITIZED);
    } else {
        sweep_chapters(!all && application_wanted ? RUNS_WITH_AN_APPLICATION : 0);
    }
    ck_assert_msg(faults_happened > 0, "%s: no fault happened in any chapter", kind.name);
}

static const fault_kind kinds[] = {
    {"Vulkan call", VK_ERROR_OUT_OF_DEVICE_MEMORY, false},
    {"Vulkan calls from", VK_ERROR_OUT_OF_HOST_MEMORY, true},
    {"host allocation", VK_SUCCESS, false},
    {"host allocations from", VK_SUCCESS, true},
    {"loss at call", VK_ERROR_DEVICE_LOST, false},
};

TEST_REPEATED(any_vulkan_call_may_fail, 2)
{
    /* The second round goes the way of a device that has several queues and fewer features. */
    if (_i) {
        test_needs_staged_path();
        test_disable("pushDescriptor,robustBufferAccess2,conditionalRendering");
        spy_fake_queues(4);
        spy_fake_incoherent_memory();
    }
    sweep(kinds[_i]);
}
END_TEST

TEST(any_vulkan_call_may_fail_where_device_memory_is_mapped)
{
    pose_as_a_mapping_gpu();
    setenv("MILLRACE_TEST_CHAPTER", "memory_and_transfers", 0);
    sweep(kinds[0]);
}
END_TEST

TEST_REPEATED(any_call_or_allocation_may_fail_while_a_graph_runs_in_halves, 2)
{
    test_needs_default_path();
    split_eagerly = true;
    spy_fake_queues(8);
    setenv("MILLRACE_TEST_CHAPTER", "graphs", 0);
    sweep(kinds[_i ? 2 : 0]);
}
END_TEST

TEST_REPEATED(any_host_allocation_may_fail, 2)
{
    if (_i) {
        test_needs_staged_path();
        test_disable("pushDescriptor,conditionalRendering");
    }
    sweep(kinds[2 + _i]);
}
END_TEST

TEST(the_device_may_be_lost_at_any_submission_or_wait)
{
    sweep(kinds[4]);
}
END_TEST

/* Each kind of fault has a round. Those that last meet a shared queue and the staged path. */
TEST_REPEATED(any_call_or_allocation_may_fail_beside_an_application, COUNT_OF(kinds))
{
    static application_options options;
    if (kinds[_i].lasting) {
        options.queues = APPLICATION_QUEUES_SHARED;
        test_needs_staged_path();
    } else {
        test_needs_default_path();
    }
    spy_separate_families();
    application_wanted = &options;
    sweep(kinds[_i]);
}
END_TEST

/* The list is made once in a process, so each failure is followed by an attempt that goes further.
 */
TEST_REPEATED(listing_the_adapters_can_be_repeated_after_any_failure, 2)
{
    uint32_t count;
    start(kinds[_i ? 3 : 1]);
    for (unsigned nth = 1;; nth++) {
        snprintf(fault.name, sizeof fault.name, "listing, %s %u", fault.kind.name, nth);
        plan(nth);
        millrace_status status = millrace_adapter_count(&count);
        if (status == MILLRACE_OK)
            break;
        check_error(status, "millrace_adapter_count");
        ck_assert_uint_eq(heap_live(), 0);
    }
    end_fault();
    ck_assert(happened && count > 0);
}
END_TEST
