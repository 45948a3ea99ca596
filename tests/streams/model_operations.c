/* What a random program can do. A new kind of work needs a function and a row in the table. */
#include "tests/streams/model.h"

#include <stdlib.h>

enum {
    MOST_INPUTS = 2,
    LARGE_SIZE = 300000 /* now and then, for the paths that only large transfers take */
};

#define CALL(call) test_expect_status(call, MILLRACE_OK, NULL, m->context, __FILE__, __LINE__)

/* For a call that waits, and so may return a deferred failure. */
#define WAIT(call) CALL(unless_foreseen(m, call))

static millrace_status unless_foreseen(const model *m, millrace_status status)
{
    return m->failing && status == MILLRACE_ERROR_SUBMIT ? MILLRACE_OK : status;
}

/* ---- Random choices ------------------------------------------------------------------------- */

/* A linear congruential generator with Knuth's constants; only its high bits are good. */
uint64_t model_pick(model *m, uint64_t bound)
{
    m->random = m->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (m->random >> 32) % bound;
}

static unsigned char *random_bytes(model *m, uint64_t size)
{
    unsigned char *bytes = test_allocate(size);
    for (uint64_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)model_pick(m, 256);
    return bytes;
}

/* Mostly the same one as before, so that batches get long enough to need barriers. */
static millrace_stream pick_stream(model *m)
{
    if (model_pick(m, 3) == 0)
        m->last_stream = (unsigned)model_pick(m, MODEL_STREAMS);
    return m->streams[m->last_stream];
}

typedef struct range {
    model_buffer *buffer;
    uint64_t offset, size;
} range;

static unsigned char *bytes_of(range of)
{
    return of.buffer->bytes + of.offset;
}

static bool overlap(range a, range b)
{
    return a.buffer == b.buffer && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

/* Ends are mostly on a coarse grid or a byte from it, where an error of one in a comparison shows.
 */
static uint64_t pick_place(model *m, uint64_t from, uint64_t to)
{
    uint64_t place = from + model_pick(m, to - from + 1);
    uint64_t near_grid = place / 256 * 256 + (model_pick(m, 2) ? 0 : model_pick(m, 3) - 1);
    return model_pick(m, 4) > 0 && near_grid >= from && near_grid <= to ? near_grid : place;
}

static range pick_range(model *m)
{
    model_buffer *buffer = &m->buffers[model_pick(m, MODEL_BUFFERS)];
    if (model_pick(m, 8) == 0)
        return (range){buffer, 0, buffer->size};
    uint64_t offset = pick_place(m, 0, buffer->size);
    uint64_t near = offset + 600 < buffer->size ? offset + 600 : buffer->size;
    uint64_t end = pick_place(m, offset, model_pick(m, 2) ? near : buffer->size);
    return (range){buffer, offset, end - offset};
}

static range pick_binding(model *m)
{
    uint64_t alignment = m->f.info.binding_alignment;
    range binding = pick_range(m);
    binding.offset = binding.offset / alignment * alignment;
    binding.size = binding.size / 4 * 4;
    return binding;
}

/* The same bytes, said in either way. */
static uint64_t size_or_whole(model *m, range of)
{
    return of.offset + of.size == of.buffer->size && model_pick(m, 2) ? MILLRACE_WHOLE : of.size;
}

static void expect_same(const model *m, const char *what, const unsigned char *got,
                        const unsigned char *expected, uint64_t size)
{
    for (uint64_t i = 0; !m->failing && i < size; i++) {
        if (got[i] != expected[i])
            ck_abort_msg("%s: byte %ju of a %s of %ju is %u, not %u", m->context, (uintmax_t)i,
                         what, (uintmax_t)size, got[i], expected[i]);
    }
}

/* ---- Launches ------------------------------------------------------------------------------- */

#define EACH_WORD(statement) \
    "#define AT(x) x[i % x.length()]\nvoid main() { if (i < to.length()) " statement "; }"

/* None commutes with itself or another, so a wrong order changes the result. */
static const struct kernel {
    const char *label;
    const char *glsl;
    uint32_t kept; /* to[i] = to[i] * kept + a[i] * 5 + b[i] * 7 + amount + i */
    size_t input_count;
} kernels[MODEL_KERNELS] = {
    {"set", KERNEL_START "writeonly WORDS(0, to);\n" EACH_WORD("to[i] = amount + i"), 0, 0},
    {"step", KERNEL_START "WORDS(0, to);\n" EACH_WORD("to[i] = to[i] * 3 + amount + i"), 3, 0},
    {"mix",
     KERNEL_START "WORDS(0, to); readonly WORDS(1, a);\n" EACH_WORD(
         "to[i] = to[i] * 9 + AT(a) * 5 + amount + i"),
     9, 1},
    {"join",
     KERNEL_START "writeonly WORDS(0, to); readonly WORDS(1, a); readonly WORDS(2, b);\n" EACH_WORD(
         "to[i] = AT(a) * 5 + AT(b) * 7 + amount + i"),
     0, 2}};

static uint32_t word_at(range of, uint64_t index)
{
    uint32_t word;
    memcpy(&word, bytes_of(of) + index % (of.size / 4) * 4, sizeof word);
    return word;
}

static void launch(model *m)
{
    static const uint32_t input_factors[MOST_INPUTS] = {5, 7};
    size_t which = model_pick(m, MODEL_KERNELS);
    const struct kernel *kernel = &kernels[which];
    range ranges[1 + MOST_INPUTS] = {0};
    millrace_arg args[1 + MOST_INPUTS];
    for (size_t i = 0; i <= kernel->input_count; i++) {
        ranges[i] = pick_binding(m);
        if (ranges[i].size == 0 || (i > 0 && overlap(ranges[0], ranges[i])))
            return;
        args[i] =
            millrace_slice(ranges[i].buffer->handle, ranges[i].offset, size_or_whole(m, ranges[i]));
    }
    uint32_t amount = (uint32_t)model_pick(m, UINT32_MAX);
    uint32_t count = (uint32_t)(ranges[0].size / 4);
    millrace_grid groups = {(count + GROUP_SIZE - 1) / GROUP_SIZE, 1, 1};
    CALL(millrace_launch(pick_stream(m), m->kernels[which], groups, args, 1 + kernel->input_count,
                         &amount, sizeof amount));

    for (uint32_t i = 0; i < count; i++) {
        uint32_t word = word_at(ranges[0], i) * kernel->kept + amount + i;
        for (size_t input = 0; input < kernel->input_count; input++)
            word += word_at(ranges[1 + input], i) * input_factors[input];
        memcpy(bytes_of(ranges[0]) + i * sizeof word, &word, sizeof word);
    }
}

/* ---- Transfers ------------------------------------------------------------------------------ */

static void copy(model *m)
{
    range to = pick_range(m);
    range from = pick_range(m);
    to.size = from.size = to.size < from.size ? to.size : from.size;
    if (overlap(to, from))
        return;
    CALL(millrace_copy(pick_stream(m), to.buffer->handle, to.offset, from.buffer->handle,
                       from.offset, size_or_whole(m, from)));
    memcpy(bytes_of(to), bytes_of(from), to.size);
}

static void fill_range(model *m, range to)
{
    size_t size = model_pick(m, 2) ? (size_t)1 << model_pick(m, 4) : 1 + model_pick(m, 40);
    unsigned char *pattern = random_bytes(m, size);
    CALL(millrace_fill(pick_stream(m), to.buffer->handle, to.offset, size_or_whole(m, to), pattern,
                       size));
    for (uint64_t i = 0; i < to.size; i++)
        bytes_of(to)[i] = pattern[i % size];
    free(pattern);
}

static void fill(model *m)
{
    fill_range(m, pick_range(m));
}

/* Moves the host's bytes into the model and spoils them, which the library must not notice. */
static void take_bytes(range to, unsigned char *bytes)
{
    for (uint64_t i = 0; i < to.size; i++) {
        bytes_of(to)[i] = bytes[i];
        ((volatile unsigned char *)bytes)[i] = 0xee;
    }
    free(bytes);
}

static void upload(model *m)
{
    range to = pick_range(m);
    unsigned char *bytes = random_bytes(m, to.size);
    CALL(millrace_upload(pick_stream(m), to.buffer->handle, to.offset, bytes, to.size));
    take_bytes(to, bytes);
}

static void host_write(model *m)
{
    range to = pick_range(m);
    unsigned char *bytes = random_bytes(m, to.size);
    WAIT(millrace_buffer_write(to.buffer->handle, to.offset, bytes, to.size));
    take_bytes(to, bytes);
}

static void read_range(model *m, range from)
{
    unsigned char *got = test_allocate(from.size);
    WAIT(millrace_buffer_read(from.buffer->handle, from.offset, got, from.size));
    expect_same(m, "read", got, bytes_of(from), from.size);
    free(got);
}

static void host_read(model *m)
{
    read_range(m, pick_range(m));
}

static void download(model *m)
{
    model_download *entry = &m->downloads[model_pick(m, MODEL_DOWNLOADS)];
    if (entry->got)
        return;
    range from = pick_range(m);
    *entry = (model_download){.point = {pick_stream(m), m->step},
                              .size = from.size,
                              .got = test_allocate(from.size),
                              .expected = test_allocate(from.size)};
    memcpy(entry->expected, bytes_of(from), from.size);
    CALL(millrace_download(entry->point.stream, from.buffer->handle, from.offset, entry->got,
                           from.size));
}

/* ---- Waits ---------------------------------------------------------------------------------- */

/* Checks the downloads that a wait for `point` covers; NULL is a wait for the device. */
static void check_downloads(model *m, const model_point *point)
{
    for (model_download *entry = m->downloads; entry < m->downloads + MODEL_DOWNLOADS; entry++) {
        bool covered = !point || (entry->point.stream.id == point->stream.id &&
                                  entry->point.step < point->step);
        if (!entry->got || !covered)
            continue;
        expect_same(m, "download", entry->got, entry->expected, entry->size);
        free(entry->got);
        free(entry->expected);
        entry->got = NULL;
    }
}

static uint64_t pick_timeout(model *m)
{
    return model_pick(m, 2) ? 0 : MILLRACE_FOREVER;
}

static void after_wait(model *m, millrace_status status, uint64_t timeout, model_point point)
{
    if (status == MILLRACE_NOT_READY && timeout == 0)
        return;
    WAIT(status);
    check_downloads(m, &point);
}

static void wait_for_stream(model *m)
{
    model_point now = {pick_stream(m), m->step};
    uint64_t timeout = pick_timeout(m);
    after_wait(m, millrace_stream_wait(now.stream, timeout), timeout, now);
}

static void wait_for_device(model *m)
{
    WAIT(millrace_device_synchronize(m->f.device));
    check_downloads(m, NULL);
}

static void flush(model *m)
{
    CALL(millrace_stream_flush(pick_stream(m)));
}

static model_event *pick_event(model *m)
{
    return &m->events[model_pick(m, MODEL_EVENTS)];
}

static void record_event(model *m)
{
    model_event *event = pick_event(m);
    event->point = (model_point){pick_stream(m), m->step};
    CALL(millrace_event_record(event->handle, event->point.stream));
}

static void wait_for_event(model *m)
{
    const model_event *event = pick_event(m);
    uint64_t timeout = pick_timeout(m);
    after_wait(m, millrace_event_wait(event->handle, timeout), timeout, event->point);
}

static void queue_wait_for_event(model *m)
{
    millrace_event event = pick_event(m)->handle;
    CALL(millrace_stream_wait_event(pick_stream(m), event));
}

/* ---- Lifetimes ------------------------------------------------------------------------------ */

/* Sizes repeat, so that memory is reused while its last owner's work still runs. */
static void create_buffer(model *m, model_buffer *buffer)
{
    static const uint64_t sizes[] = {1024, 1024, 4096, 4096, 2000, 2049};
    uint64_t size = model_pick(m, 4) ? sizes[model_pick(m, COUNT_OF(sizes))] : model_pick(m, 5000);
    size = model_pick(m, 24) ? size : LARGE_SIZE;
    unsigned char *first = model_pick(m, 2) ? random_bytes(m, size) : NULL;
    *buffer = (model_buffer){.size = size, .bytes = test_allocate(size)};
    do {
        WAIT(millrace_buffer_create(
            m->f.device, MILLRACE_DESC(millrace_buffer_desc, .size = size, .data = first),
            &buffer->handle));
    } while (!buffer->handle.id);
    if (first)
        take_bytes((range){buffer, 0, size}, first);
    else
        fill_range(m, (range){buffer, 0, size});
}

static void destroy_buffer(model *m, model_buffer *buffer)
{
    CALL(millrace_buffer_destroy(buffer->handle));
    free(buffer->bytes);
}

static void replace_buffer(model *m)
{
    model_buffer *buffer = &m->buffers[model_pick(m, MODEL_BUFFERS)];
    destroy_buffer(m, buffer);
    create_buffer(m, buffer);
}

static void replace_stream(model *m)
{
    millrace_stream *stream = &m->streams[1 + model_pick(m, MODEL_STREAMS - 1)];
    CALL(millrace_stream_destroy(*stream));
    *stream = new_stream(&m->f, NULL);
}

static void replace_event(model *m)
{
    model_event *event = pick_event(m);
    CALL(millrace_event_destroy(event->handle));
    *event = (model_event){.handle = new_event(&m->f)};
}

static void replace_kernel(model *m)
{
    size_t which = model_pick(m, MODEL_KERNELS);
    CALL(millrace_kernel_destroy(m->kernels[which]));
    m->kernels[which] = new_kernel(&m->f, kernels[which].label, kernels[which].glsl);
}

void model_create_kernels(model *m)
{
    for (size_t i = 0; i < MODEL_KERNELS; i++)
        m->kernels[i] = new_kernel(&m->f, kernels[i].label, kernels[i].glsl);
}

void model_begin(model *m)
{
    m->last_stream = 0;
    for (size_t i = 0; i < MODEL_STREAMS; i++)
        m->streams[i] = i == 0 ? m->f.stream : new_stream(&m->f, NULL);
    for (size_t i = 0; i < MODEL_EVENTS; i++)
        m->events[i] = (model_event){.handle = new_event(&m->f)};
    for (size_t i = 0; i < MODEL_BUFFERS; i++)
        create_buffer(m, &m->buffers[i]);
}

void model_end(model *m)
{
    for (model_buffer *buffer = m->buffers; buffer < m->buffers + MODEL_BUFFERS; buffer++) {
        read_range(m, (range){buffer, 0, buffer->size});
        destroy_buffer(m, buffer);
    }
    for (size_t i = 0; i < MODEL_EVENTS; i++)
        CALL(millrace_event_destroy(m->events[i].handle));
    for (size_t i = 1; i < MODEL_STREAMS; i++)
        CALL(millrace_stream_destroy(m->streams[i]));
    if (m->failing)
        WAIT(millrace_stream_synchronize(m->f.stream));
    wait_for_device(m);
}

#define OPERATION(run, weight) \
    {                          \
#run, weight, run      \
    }

/* Waits are rare, since each one orders work that the library would else have had to. */
/* clang-format off */
const model_operation model_operations[] = {
    OPERATION(launch, 480),
    OPERATION(copy, 100),
    OPERATION(fill, 80),
    OPERATION(upload, 60),
    OPERATION(download, 60),
    OPERATION(host_write, 20),
    OPERATION(host_read, 20),
    OPERATION(flush, 20),
    OPERATION(record_event, 30),
    OPERATION(queue_wait_for_event, 30),
    OPERATION(wait_for_event, 16),
    OPERATION(wait_for_stream, 16),
    OPERATION(wait_for_device, 2),
    OPERATION(replace_buffer, 30),
    OPERATION(replace_stream, 10),
    OPERATION(replace_event, 6),
    OPERATION(replace_kernel, 1),
};
/* clang-format on */
const size_t model_operation_count = COUNT_OF(model_operations);
