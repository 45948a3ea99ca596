/* One procedure measures and checks a transfer. It clears the destination between the warm-up and
 * the measured work, so that only the latter can have put the result there. */
#include "bench/transfer/job.h"

#include "bench/launch/job.h"

#include <string.h>

enum {
    FULL_SIZE = 256 << 20,
    QUICK_SIZE = 1 << 20,
    SMALL_SIZE = 64,
    SMALL_COUNT = 256,
    COMPARED_WORDS = 4096 /* of a fill, at a time */
};

/* A meter's functions take no arguments, so the work in hand is kept here. */
static struct {
    const transfer_contestant *contestant;
    const transfer_job *job;
    size_t size;
    uint32_t *pattern, *received;
} current;

static void open_places(const bench_context *context)
{
    if (!current.pattern) {
        size_t count = current.size / sizeof(uint32_t);
        current.pattern = bench_allocate(count, sizeof(uint32_t));
        current.received = bench_allocate(count, sizeof(uint32_t));
        /* An odd multiplier makes the words all different, and none zero. */
        for (size_t i = 0; i < count; i++)
            current.pattern[i] = (uint32_t)(i + 1) * 2654435761U;
    }
    const transfer_contestant *contestant = current.contestant;
    void **pointers = contestant->pointers;
    if (pointers[TRANSFER_HOST_SOURCE])
        return;
    pointers[TRANSFER_HOST_SOURCE] = current.pattern;
    pointers[TRANSFER_HOST_TARGET] = current.received;
    contestant->open(context, current.size, pointers);
    memcpy(pointers[TRANSFER_UPLOAD], current.pattern, current.size);
    contestant->copy(TRANSFER_DEVICE_SOURCE, TRANSFER_UPLOAD, 0, current.size);
    contestant->wait();
}

static size_t bytes_written(void)
{
    return current.job->work == TRANSFER_SMALL_COPIES ? (size_t)SMALL_COUNT * SMALL_SIZE
                                                      : current.size;
}

static void clear(transfer_place place)
{
    if (transfer_is_on_device(place)) {
        current.contestant->fill(0, bytes_written());
        current.contestant->wait();
    } else {
        memset(current.contestant->pointers[place], 0, bytes_written());
    }
}

static double start_work(void)
{
    const transfer_contestant *contestant = current.contestant;
    const transfer_job *job = current.job;
    double start = meter_microseconds.start();
    for (size_t i = 0; job->work == TRANSFER_SMALL_COPIES && i < SMALL_COUNT; i++)
        contestant->copy(job->to, job->from, i * SMALL_SIZE, SMALL_SIZE);
    for (uint32_t pass = 1; pass <= job->passes; pass++) {
        if (job->work == TRANSFER_FILL)
            contestant->fill((uint8_t)pass, current.size);
        else
            contestant->copy(job->to, job->from, 0, current.size);
    }
    return start;
}

static double finish_work(void)
{
    current.contestant->wait();
    return meter_microseconds.stop();
}

static double time_work(void)
{
    double start = start_work();
    return finish_work() - start;
}

static void check_destination(void)
{
    transfer_place place = current.job->to;
    if (transfer_is_on_device(place)) {
        clear(TRANSFER_READBACK);
        current.contestant->copy(TRANSFER_READBACK, place, 0, current.size);
        current.contestant->wait();
        place = TRANSFER_READBACK;
    }
    const uint32_t *words = current.contestant->pointers[place];
    size_t count = bytes_written() / sizeof *words;
    if (current.job->work != TRANSFER_FILL) {
        bench_check(words, current.pattern, count);
        return;
    }
    uint32_t filled[COMPARED_WORDS];
    memset(filled, (uint8_t)current.job->passes, sizeof filled);
    for (size_t done = 0; done < count; done += COMPARED_WORDS)
        bench_check(words + done, filled, COMPARED_WORDS);
}

/* On an H100 the kernels take about as long as the copy. */
static double time_kernels(const bench_context *context, const bench_meter *meter)
{
    return current.contestant->launch(context,
                                      LAUNCH_JOB(.count = 128, .quick_count = 8, .rounds = 20000,
                                                 .meter = meter, .figure = LAUNCH_TOTAL));
}

static double overlap(const bench_context *context)
{
    static const bench_meter with_the_copy = {start_work, finish_work};
    double apart = time_work() + time_kernels(context, &meter_microseconds);
    clear(current.job->to);
    double together = time_kernels(context, &with_the_copy);
    check_destination();
    return together / apart;
}

double transfer_measure(const bench_context *context, const void *parameters,
                        const transfer_contestant *contestant)
{
    const transfer_job *job = parameters;
    current.contestant = contestant;
    current.job = job;
    current.size = context->quick ? QUICK_SIZE : FULL_SIZE;
    open_places(context);

    time_work();
    if (job->work == TRANSFER_BESIDE_KERNELS)
        return overlap(context);
    clear(job->to);
    double microseconds = time_work();
    check_destination();
    if (job->work == TRANSFER_SMALL_COPIES)
        return microseconds / SMALL_COUNT;
    bool reads_count = job->work == TRANSFER_COPY && transfer_is_on_device(job->from) &&
                       transfer_is_on_device(job->to);
    return (reads_count ? 2.0 : 1.0) * (double)current.size * job->passes / microseconds * 1e-3;
}
