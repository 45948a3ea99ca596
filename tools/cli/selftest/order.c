/* Checks that work waits for the earlier work that it conflicts with. A slow kernel goes first, and
 * a quick access follows that would overtake it if a barrier, a semaphore or a wait were missing.
 */
#include "tools/cli/selftest/words.h"

#include <string.h>

/* Who makes the second access. */
typedef enum actor {
    KERNEL,
    COPY,
    TRANSFER, /* a queued upload or download */
    HOST,
    MAPPING
} actor;

/* The size is the stream of the second access. The slow kernel is on stream 0. */
static const sample actors[] = {
    {"a kernel on the same stream", {0}, .variant = KERNEL},
    {"a kernel on another stream", {1}, .variant = KERNEL},
    {"a kernel on the default stream", {2}, .variant = KERNEL},
    {"a copy on the same stream", {0}, .variant = COPY},
    {"a copy on another stream", {1}, .variant = COPY},
    {"a transfer on the same stream", {0}, .variant = TRANSFER},
    {"a transfer on another stream", {1}, .variant = TRANSFER},
    {"the host", {0}, .variant = HOST},
    {"the host, through a mapping", {0}, .variant = MAPPING},
    {0},
};

static int repeats(const trial *t)
{
    return t->is_cpu ? 2 : 6;
}

static void *wait_and_map(trial *t, const words *w, uint32_t access)
{
    void *mapped;
    must(t, millrace_buffer_map(w->buffer, &mapped));
    must(t, millrace_buffer_wait(w->buffer, 0, MILLRACE_WHOLE, access, MILLRACE_FOREVER));
    return mapped;
}

static void copy_words(trial *t, millrace_stream stream, words *to, const words *from)
{
    must(t, millrace_copy(stream, to->buffer, 0, from->buffer, 0, WORDS_SIZE));
    memcpy(to->model, from->model, WORDS_SIZE);
}

static void read_words(trial *t, actor who, millrace_stream stream, const words *w, words *spare)
{
    if (who == KERNEL) {
        mix_run(t, stream, spare, w, QUICK);
    } else if (who == COPY) {
        copy_words(t, stream, spare, w);
    } else if (who == TRANSFER) {
        uint32_t got[WORD_COUNT];
        must(t, millrace_download(stream, w->buffer, 0, got, sizeof got));
        must(t, millrace_stream_synchronize(stream));
        words_compare(t, "the download", got, w->model);
    } else if (who == HOST) {
        words_expect(t, "the host's read", w);
    } else {
        words_compare(t, "the mapping", wait_and_map(t, w, MILLRACE_ACCESS_READ), w->model);
    }
}

static void write_words(trial *t, actor who, millrace_stream stream, words *w, const words *spare)
{
    if (who == KERNEL) {
        mix_run(t, stream, w, spare, QUICK);
    } else if (who == COPY) {
        copy_words(t, stream, w, spare);
    } else {
        memcpy(w->model, draw_bytes(t, WORDS_SIZE), WORDS_SIZE);
        if (who == TRANSFER)
            must(t, millrace_upload(stream, w->buffer, 0, w->model, WORDS_SIZE));
        else if (who == HOST)
            must(t, millrace_buffer_write(w->buffer, 0, w->model, WORDS_SIZE));
        else
            memcpy(wait_and_map(t, w, MILLRACE_ACCESS_WRITE), w->model, WORDS_SIZE);
    }
}

static void race(trial *t, bool first_writes, bool second_writes)
{
    actor who = t->sample->variant;
    millrace_stream first = t->streams[0], second = t->streams[t->sample->size[0]];
    for (int i = 0; i < repeats(t); i++) {
        words *shared =
            words_new(t, who == MAPPING ? MILLRACE_MEMORY_READBACK : MILLRACE_MEMORY_DEVICE);
        words *of_first = words_new(t, MILLRACE_MEMORY_DEVICE);
        words *of_second = words_new(t, MILLRACE_MEMORY_DEVICE);
        words *unrelated = words_new(t, MILLRACE_MEMORY_DEVICE);
        must(t, millrace_device_synchronize(t->device));
        /* An idle stream submits at once. So every other time the stream is kept busy, which leaves
         * the slow kernel in a batch that is still open when the second access comes. */
        bool stays_open = i % 2;
        if (stays_open)
            mix_run(t, first, unrelated, of_first, SLOW);
        mix_run(t, first, first_writes ? shared : of_first, first_writes ? of_first : shared, SLOW);
        if (!stays_open)
            must(t, millrace_stream_flush(first));
        if (second_writes)
            write_words(t, who, second, shared, of_second);
        else
            read_words(t, who, second, shared, of_second);
        must(t, millrace_stream_flush(second));
        must(t, millrace_device_synchronize(t->device));
        words_expect(t, "the buffer that both use", shared);
        words_expect(t, "the slow kernel's other buffer", of_first);
        words_expect(t, "the later work's other buffer", of_second);
    }
}

static void read_after_write(trial *t)
{
    race(t, true, false);
}

static void write_after_read(trial *t)
{
    race(t, false, true);
}

static void write_after_write(trial *t)
{
    race(t, true, true);
}

/* The host reads through a mapping, so nothing but the event makes it wait. */
static void wait_for_event(trial *t)
{
    words *to = words_new(t, MILLRACE_MEMORY_READBACK);
    words *from = words_new(t, MILLRACE_MEMORY_DEVICE);
    millrace_event event;
    void *mapped;
    must(t, millrace_event_create(t->device, NULL, &event));
    must(t, millrace_buffer_map(to->buffer, &mapped));
    for (int i = 0; i < 2 * repeats(t); i++) {
        mix_run(t, t->streams[0], to, from, SLOW);
        must(t, millrace_event_record(event, t->streams[0]));
        if (i % 2) {
            must(t, millrace_event_wait(event, MILLRACE_FOREVER));
        } else {
            must(t, millrace_stream_wait_event(t->streams[1], event));
            must(t, millrace_stream_synchronize(t->streams[1]));
        }
        words_compare(t, i % 2 ? "after the host's wait" : "after another stream's wait", mapped,
                      to->model);
    }
    must(t, millrace_event_destroy(event));
}

static void random_program(trial *t)
{
    enum {
        BUFFERS = 6
    };
    words *all[BUFFERS];
    for (int i = 0; i < BUFFERS; i++)
        all[i] = words_new(t, MILLRACE_MEMORY_DEVICE);
    for (int step = 0; step < 100 * repeats(t); step++) {
        millrace_stream stream = t->streams[draw_below(t, STREAM_COUNT)];
        uint32_t to = draw_below(t, BUFFERS), choice = draw_below(t, 16);
        words *from = all[(to + 1 + draw_below(t, BUFFERS - 1)) % BUFFERS];
        if (choice < 10)
            mix_run(t, stream, all[to], from, choice < 2 ? SLOW : QUICK);
        else if (choice < 14)
            write_words(t, COPY + choice % 3, stream, all[to], from);
        else
            read_words(t, choice % 2 ? TRANSFER : HOST, stream, from, all[to]);
    }
    for (int i = 0; i < BUFFERS; i++)
        words_expect(t, "a buffer at the end", all[i]);
}

const family order_families[] = {
    {"order/read-after-write", read_after_write, .samples = actors},
    {"order/write-after-read", write_after_read, .samples = actors},
    {"order/write-after-write", write_after_write, .samples = actors},
    {"order/event", .run = wait_for_event},
    {"order/random", .run = random_program},
    {0},
};
