/* Starts `millrace selftest --worker`, reads its lines, and works out what its end means. */
#include "tools/cli/selftest/child.h"

#include "runtime/base/arithmetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

enum {
    /* A process that is stuck inside the system's driver may outlive a kill. It is left behind. */
    GRACE_MS = 3000,
    /* After so many of either, the remaining checks would only take long to say the same. */
    MOST_FAILED_OPENINGS = 2,
    MOST_HANGS = 16,
    /* Most of a numeric check's time goes to the driver's compiler, so several children share them.
     * Each needs a few checks to repay opening the device. */
    MOST_CHILDREN = 4,
    FEWEST_CHECKS_EACH = 4
};

typedef struct child {
    selftest *test;
    result **next, **end; /* `next` is the check that is running */
    uv_process_t process;
    uv_pipe_t output, errors;
    uv_timer_t timer;
    int awaited; /* of three events: the exit, and the end of each pipe */

    char chunk[4096], line[16384];
    size_t line_length;
    char stage[256];      /* what it is doing */
    char last_words[256]; /* its last line on standard error during that */
    bool words_are_whole;
    bool has_opened, has_failed, has_exited, is_late;
    exit_code refusal; /* of an opening that the library refused */
    char reason[1024];
    int64_t status;
    int signal;
} child;

static void stop_watching(child *c)
{
    uv_close((uv_handle_t *)&c->process, NULL);
    uv_close((uv_handle_t *)&c->output, NULL);
    uv_close((uv_handle_t *)&c->errors, NULL);
    uv_close((uv_handle_t *)&c->timer, NULL);
}

static void on_late(uv_timer_t *timer)
{
    child *c = timer->data;
    if (c->is_late || c->has_exited) {
        stop_watching(c);
        return;
    }
    c->is_late = true;
    uv_process_kill(&c->process, SIGKILL);
    uv_timer_start(timer, on_late, GRACE_MS, 0);
}

static void begin_stage(child *c, const char *stage)
{
    snprintf(c->stage, sizeof c->stage, "%s", stage);
    c->last_words[0] = '\0';
    uv_update_time(c->timer.loop);
    uv_timer_start(&c->timer, on_late, (uint64_t)(c->test->timeout * 1000), 0);
}

static const char *text_of(const cJSON *line, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(line, key));
    return text ? text : "";
}

static exit_code code_of(const cJSON *line)
{
    const cJSON *code = cJSON_GetObjectItem(line, "exit_code");
    return code ? (exit_code)code->valueint : EXIT_DONE;
}

static void settle(child *c, result *r, outcome how, exit_code code, const char *message)
{
    bool names_stage = how == FAILED_CHECK && *c->stage;
    const char *kept = arena_format(c->test->memory, "%s%s%s", names_stage ? c->stage : "",
                                    names_stage ? ": " : "", message);
    r->outcome = how;
    r->code = code;
    r->message = kept ? kept : "the host is out of memory";
    c->has_failed |= how == FAILED_CHECK;
}

static void take_line(child *c, cJSON *line)
{
    if (cJSON_HasObjectItem(line, "device")) {
        if (!c->test->device)
            c->test->device = cJSON_DetachItemFromObject(line, "device");
        c->has_opened = true;
        begin_stage(c, "");
    } else if (cJSON_HasObjectItem(line, "error")) {
        c->refusal = code_of(line);
        snprintf(c->reason, sizeof c->reason, "%s", text_of(line, "error"));
    } else if (c->next == c->end || strcmp(text_of(line, "check"), (*c->next)->check->name) != 0) {
        return; /* A driver may print too. */
    } else if (cJSON_HasObjectItem(line, "case")) {
        begin_stage(c, text_of(line, "case"));
    } else {
        outcome how = FAILED_CHECK;
        for (outcome each = PASSED; each < OUTCOME_COUNT; each++)
            how = strcmp(text_of(line, "outcome"), outcome_names[each]) == 0 ? each : how;
        (*c->next)->value = cJSON_GetNumberValue(cJSON_GetObjectItem(line, "value"));
        settle(c, *c->next++, how, code_of(line), text_of(line, "message"));
        begin_stage(c, c->next == c->end ? "at exit" : "");
    }
}

static void take_output(child *c, char byte)
{
    if (byte != '\n') {
        if (c->line_length < sizeof c->line - 1)
            c->line[c->line_length++] = byte;
        return;
    }
    c->line[c->line_length] = '\0';
    c->line_length = 0;
    /* What a driver has printed with no newline comes before the object. */
    const char *start = strstr(c->line, "{\"");
    cJSON *line = start && !c->is_late ? cJSON_Parse(start) : NULL;
    if (line)
        take_line(c, line);
    cJSON_Delete(line);
}

static void take_error(child *c, char byte)
{
    bool ends_line = byte == '\n' || byte == '\r';
    size_t length = c->words_are_whole ? 0 : strlen(c->last_words);
    c->words_are_whole = ends_line;
    if (!ends_line && length < sizeof c->last_words - 1) {
        c->last_words[length] = (char)((unsigned char)byte < ' ' ? ' ' : byte);
        c->last_words[length + 1] = '\0';
    }
}

static void count_down(child *c)
{
    if (--c->awaited == 0)
        stop_watching(c);
}

static void on_allocate(uv_handle_t *pipe, size_t wanted, uv_buf_t *buffer)
{
    child *c = pipe->data;
    (void)wanted;
    *buffer = uv_buf_init(c->chunk, sizeof c->chunk);
}

static void on_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *buffer)
{
    child *c = pipe->data;
    bool is_output = pipe == (uv_stream_t *)&c->output;
    if (size < 0) {
        uv_read_stop(pipe);
        count_down(c);
        return;
    }
    if (!is_output)
        fwrite(buffer->base, 1, (size_t)size, stderr);
    for (ssize_t i = 0; i < size; i++)
        (is_output ? take_output : take_error)(c, buffer->base[i]);
}

static void on_end(uv_process_t *process, int64_t status, int signal)
{
    child *c = process->data;
    c->has_exited = true;
    c->status = status;
    c->signal = signal;
    /* A process that the driver started may hold the pipes open. */
    uv_timer_start(&c->timer, on_late, GRACE_MS, 0);
    count_down(c);
}

/* Returns libuv's error if the child could not be started. */
static int spawn(child *c, uv_loop_t *loop, const char **words)
{
    uv_pipe_init(loop, &c->output, 0);
    uv_pipe_init(loop, &c->errors, 0);
    uv_timer_init(loop, &c->timer);
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        {UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&c->output},
        {UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&c->errors}};
    uv_process_options_t how = {on_end, words[0], (char **)words, .stdio_count = 3,
                                .stdio = streams};
    int error = uv_spawn(loop, &c->process, &how);
    if (error) {
        stop_watching(c);
        return error;
    }
    c->process.data = c->output.data = c->errors.data = c->timer.data = c;
    c->awaited = 3;
    uv_read_start((uv_stream_t *)&c->output, on_allocate, on_read);
    uv_read_start((uv_stream_t *)&c->errors, on_allocate, on_read);
    begin_stage(c, "opening the device");
    return 0;
}

static bool could_start(int error)
{
    return !error || fail("cannot start a process for the checks: %s", uv_strerror(error));
}

static bool start(child *c, uv_loop_t *loop)
{
    char program[4096];
    size_t size = sizeof program, count = 0;
    const char **words = arena_array(c->test->memory, 2 * (c->end - c->next) + 5, sizeof *words);
    if (!words)
        return false;
    words[count++] = program;
    words[count++] = "selftest";
    words[count++] = "--worker";
    for (result **r = c->next; r < c->end; r++) {
        words[count++] = "--only";
        words[count++] = (*r)->check->name;
    }
    if (c->test->adapter) {
        words[count] = arena_format(c->test->memory, "--device=%s", c->test->adapter);
        if (!words[count])
            return false;
    }
    return could_start(uv_exepath(program, &size)) && could_start(spawn(c, loop, words));
}

static bool run_to_end(child *children, size_t count)
{
    uv_loop_t loop;
    if (!could_start(uv_loop_init(&loop)))
        return false;
    bool have_started = true;
    for (size_t i = 0; have_started && i < count; i++)
        have_started = start(&children[i], &loop);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return have_started;
}

/* Lays an end that no line explains on the check that was running, or else on the last one. */
static void explain_end(child *c)
{
    char how[96], message[sizeof c->reason];
    if (c->has_failed || (c->next == c->end && !c->is_late && !c->signal && !c->status))
        return;
    if (c->is_late)
        snprintf(how, sizeof how, "it did not end within %g s (--timeout)", c->test->timeout);
    else if (c->signal)
        snprintf(how, sizeof how, "the process crashed with signal %d", c->signal);
    else /* On Windows a crash is a status such as 0xc0000005. */
        snprintf(how, sizeof how, "the process ended with status 0x%" PRIx32, (uint32_t)c->status);
    snprintf(message, sizeof message, "%s%s%s", how, *c->last_words ? "; it last wrote: " : "",
             c->last_words);
    settle(c, c->next < c->end ? *c->next : c->end[-1], FAILED_CHECK, EXIT_DEVICE,
           c->refusal ? c->reason : message);
}

/* Deals the checks that have yet to run to new children, and returns their number. Races and
 * timings come first, in one child. So does all the rest once the device has failed, since a reset
 * of the device would fail the other children's checks too. */
static size_t deal(selftest *s, result *results, size_t count, result **queue, child *children)
{
    size_t pending[2] = {0};
    bool has_device_failed = false;
    for (size_t i = 0; i < count; i++) {
        pending[results[i].check->is_numeric] += results[i].outcome == NOT_RUN;
        has_device_failed |= results[i].code == EXIT_DEVICE;
    }
    bool is_numeric = pending[false] == 0;
    size_t hands = (size_t)smaller(smaller(uv_available_parallelism(), MOST_CHILDREN),
                                   pending[true] / FEWEST_CHECKS_EACH);
    if (!is_numeric || has_device_failed || hands == 0)
        hands = pending[is_numeric] > 0;
    for (size_t hand = 0; hand < hands; hand++) {
        children[hand] = (child){s, .next = queue};
        for (size_t i = 0, dealt = 0; i < count; i++)
            if (results[i].outcome == NOT_RUN && results[i].check->is_numeric == is_numeric &&
                dealt++ % hands == hand)
                *queue++ = &results[i];
        children[hand].end = queue;
    }
    return hands;
}

bool child_run(selftest *s, result *results, size_t count)
{
    result **queue = arena_array(s->memory, count, sizeof *queue);
    child children[MOST_CHILDREN];
    int failed_openings = 0, hangs = 0;
    for (bool is_first = results == s->results;
         queue && failed_openings < MOST_FAILED_OPENINGS && hangs < MOST_HANGS; is_first = false) {
        size_t hands = deal(s, results, count, queue, children);
        if (hands == 0)
            break;
        if (!run_to_end(children, hands))
            return false;
        for (child *c = children; c < children + hands; c++) {
            if (c->refusal && is_first && !s->device) {
                failure_record(c->refusal, NULL, "%s", c->reason);
                return false;
            }
            explain_end(c);
            hangs += c->is_late;
        }
        failed_openings = children[0].has_opened ? 0 : failed_openings + 1;
    }
    return queue != NULL;
}
