/* Implements the loop of --watch. A timer looks at the files. Change notifications would be
 * quicker, but they follow a file and not its path, and network folders and many containers' mounts
 * give none. */
#include "tools/cli/run/watch.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/files.h"
#include "runtime/base/system/console.h"
#include "runtime/base/system/system.h"
#include "tools/cli/base/outputs.h"
#include "tools/cli/base/watched.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum {
    /* Too short to notice, and longer than the pauses within an editor's save. */
    LOOK_EVERY_MS = 100,
    /* With many or slow files, the pause grows to this many times the look. */
    PAUSE_PER_LOOK = 20
};

typedef enum phase {
    PHASE_WAITING,
    PHASE_RUNNING,
    PHASE_ENDING
} phase;

typedef struct watcher {
    uv_timer_t timer;
    bool (*run)(void *context);
    void *context;
    bool run_is_due;
    const char *changed; /* NULL before the first run */
    bool output_broke;
} watcher;

static _Atomic phase current_phase;
static uv_async_t end_request;

/* A run may take hours and the device's work cannot be called back, so it is not waited for. */
static void on_interrupt(void)
{
    if (atomic_exchange(&current_phase, PHASE_ENDING) == PHASE_WAITING) {
        uv_async_send(&end_request); /* libuv allows this in a handler */
        return;
    }
    outputs_abandon();
    _Exit(EXIT_DONE);
}

static void on_end_request(uv_async_t *request)
{
    uv_stop(request->loop);
}

static bool change_phase(phase from, phase to)
{
    return atomic_compare_exchange_strong(&current_phase, &from, to);
}

static void run_and_report(watcher *state)
{
    if (state->changed)
        tell_user("%s changed; running again", state->changed);
    watched_begin();
    bool done = state->run(state->context);
    if (!done)
        failure_report();
    state->output_broke = !results_delivered();
    if (state->output_broke) {
        uv_stop(state->timer.loop);
        return;
    }
    system_trim_heap();
    tell_user("%s; watching for changes (Ctrl-C ends)", done ? "done" : "failed");
}

/* A run starts at the first look that finds nothing new, so a burst of changes makes one run. */
static void on_timer(uv_timer_t *timer)
{
    watcher *state = timer->data;
    uint64_t start = uv_hrtime();
    const char *changed = watched_find_change();
    uint64_t pause_ms = larger(LOOK_EVERY_MS, PAUSE_PER_LOOK * (uv_hrtime() - start) / 1000000);
    if (changed) {
        state->changed = changed;
        state->run_is_due = true;
    } else if (state->run_is_due && change_phase(PHASE_WAITING, PHASE_RUNNING)) {
        state->run_is_due = false;
        run_and_report(state);
        change_phase(PHASE_RUNNING, PHASE_WAITING);
    }
    uv_update_time(timer->loop);
    uv_timer_start(timer, on_timer, pause_ms, 0);
}

bool watch_check_path(const char *path)
{
    uv_stat_t status;
    bool is_input = strcmp(path, "-") == 0;
    if (is_input ||
        (file_describe(path, &status) && !file_is_regular(&status) && !file_is_folder(&status)))
        return fail("--watch needs a batch file that it can read again, which %s is not",
                    is_input ? "standard input" : path);
    return true;
}

static void run_loop(uv_loop_t *loop, watcher *state)
{
    console_instead_of_ending(on_interrupt);
    uv_timer_init(loop, &state->timer);
    state->timer.data = state;
    uv_timer_start(&state->timer, on_timer, 0, 0);
    uv_run(loop, UV_RUN_DEFAULT);

    current_phase = PHASE_ENDING;
    uv_close((uv_handle_t *)&state->timer, NULL);
    uv_close((uv_handle_t *)&end_request, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    watched_end();
}

bool watch(bool (*run)(void *context), void *context)
{
    watcher state = {.run = run, .context = context, .run_is_due = true};
    uv_loop_t loop;
    int error = uv_loop_init(&loop);
    if (!error) {
        error = uv_async_init(&loop, &end_request, on_end_request);
        if (!error)
            run_loop(&loop, &state);
        uv_loop_close(&loop);
    }
    return error ? fail("cannot watch files: %s", uv_strerror(error)) : !state.output_broke;
}
