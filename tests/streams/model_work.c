/* Stream work is first chosen as data, so that the CPU can do it now, or whenever a graph is
 * replayed. */
#include "tests/streams/model.h"
#include "tests/support/cuda_mix.h"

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

/* The CUDA kernel computes what the shader does, but only on ranges of exactly BYTES. */
static bool is_cuda(const model *m, size_t which)
{
    return m->cuda && strcmp(kernels[which].label, "mix") == 0;
}

millrace_kernel model_new_kernel(const model *m, size_t which)
{
    if (is_cuda(m, which))
        return cuda_mix_create(&m->f);
    return new_kernel(&m->f, kernels[which].label, kernels[which].glsl);
}

static void apply_launch(const model_work *work)
{
    const struct kernel *kernel = &kernels[work->kernel];
    uint64_t count = work->ranges[0].size / 4;
    if (work->grid.buffer)
        count = smaller(count, (uint64_t)word_at(work->grid, 0) * GROUP_SIZE);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t word = word_at(work->ranges[0], i) * kernel->kept + work->amount + i;
        for (size_t input = 0; input < kernel->input_count; input++)
            word += word_at(work->ranges[1 + input], i) * (input == 0 ? 5 : 7);
        memcpy(bytes_of(work->ranges[0]) + i * sizeof word, &word, sizeof word);
    }
}

void model_apply(const model_work *work)
{
    range first = work->ranges[0];
    if (work->condition.buffer && word_at(work->condition, 0) == 0)
        return;
    if (work->kind == WORK_LAUNCH)
        apply_launch(work);
    else if (work->kind == WORK_COPY)
        memcpy(bytes_of(first), bytes_of(work->ranges[1]), first.size);
    else if (work->kind == WORK_DOWNLOAD)
        memcpy(work->bytes, bytes_of(first), first.size);
    for (uint64_t i = 0; work->kind == WORK_WRITE && i < first.size; i++)
        bytes_of(first)[i] = work->bytes[i % work->byte_count];
}

bool model_is_defined(const model_work *work)
{
    for (size_t i = 1; i < work->range_count; i++) {
        if (overlap(work->ranges[0], work->ranges[i]))
            return false;
    }
    return true;
}

bool model_is_allowed(const model *m, millrace_stream stream, const model_work *work)
{
    bool has_cuda = work->kind == WORK_LAUNCH && is_cuda(m, work->kernel);
    return stream.id != m->conditional.id || !(has_cuda || work->kind == WORK_DOWNLOAD ||
                                               work->by_callback || work->condition.buffer);
}

millrace_stream pick_work_stream(model *m)
{
    if (m->conditional.id && model_pick(m, 4) > 0)
        return m->conditional;
    return m->recorder.id && model_pick(m, 2) ? m->recorder : pick_stream(m);
}

/* ---- Launches ------------------------------------------------------------------------------- */

/* Returns false if the choice is not a valid launch. */
static bool pick_launch(model *m, model_work *work)
{
    size_t which = model_pick(m, MODEL_KERNELS);
    *work = (model_work){.kind = WORK_LAUNCH,
                         .kernel = which,
                         .range_count = 1 + kernels[which].input_count,
                         .amount = (uint32_t)model_pick(m, UINT32_MAX)};
    for (size_t i = 0; i < work->range_count; i++) {
        range each = pick_binding(m);
        if (is_cuda(m, which))
            each.size = each.offset + BYTES <= each.buffer->size ? BYTES : 0;
        work->ranges[i] = each;
        if (each.size == 0)
            return false;
    }
    return model_is_defined(work);
}

/* An access that is stated is the true one, or the order checker would disagree with it. */
static void make_args(model *m, const model_work *work, millrace_arg *args)
{
    for (size_t i = 0; i < work->range_count; i++) {
        range of = work->ranges[i];
        args[i] = millrace_slice(of.buffer->handle, of.offset, size_or_whole(m, of));
        if (model_pick(m, 4) == 0)
            args[i].access = MILLRACE_ACCESS_READ | (i == 0 ? MILLRACE_ACCESS_WRITE : 0);
    }
}

static millrace_grid grid_for(const model_work *work)
{
    return (millrace_grid){(uint32_t)(work->ranges[0].size / 4 + GROUP_SIZE - 1) / GROUP_SIZE, 1,
                           1};
}

static void queue_launch(model *m, const model_work *work)
{
    millrace_stream stream = pick_work_stream(m);
    millrace_kernel kernel = m->kernels[work->kernel];
    millrace_arg args[1 + MODEL_MOST_INPUTS];
    if (!model_is_allowed(m, stream, work))
        return;
    make_args(m, work, args);
    if (work->grid.buffer)
        CALL(millrace_launch_indirect(stream, kernel, work->grid.buffer->handle, work->grid.offset,
                                      args, work->range_count, &work->amount, sizeof work->amount));
    else
        CALL(millrace_launch(stream, kernel, grid_for(work), args, work->range_count, &work->amount,
                             sizeof work->amount));
    model_queued(m, stream, work);
}

OPERATION(launch, 480)
{
    model_work work;
    if (pick_launch(m, &work))
        queue_launch(m, &work);
}

range pick_grid_width(model *m)
{
    return (range){m->grids, model_pick(m, MODEL_GRIDS) * MILLRACE_BINDING_ALIGNMENT, 4};
}

OPERATION(launch_indirect, 60)
{
    model_work work;
    if (!pick_launch(m, &work) || is_cuda(m, work.kernel))
        return;
    work.grid = pick_grid_width(m);
    queue_launch(m, &work);
}

OPERATION(prepare, 20)
{
    model_prepared *entry = &m->prepared[model_pick(m, MODEL_PREPARED)];
    model_work work;
    millrace_arg args[1 + MODEL_MOST_INPUTS];
    if (!pick_launch(m, &work))
        return;
    if (entry->handle.id)
        CALL(millrace_prepared_destroy(entry->handle));
    make_args(m, &work, args);
    entry->work = work;
    CALL(millrace_prepared_create(m->f.device,
                                  MILLRACE_DESC(millrace_prepared_desc,
                                                .kernel = m->kernels[work.kernel], .args = args,
                                                .arg_count = work.range_count),
                                  &entry->handle));
}

OPERATION(launch_prepared, 70)
{
    model_prepared *entry = &m->prepared[model_pick(m, MODEL_PREPARED)];
    model_work *work = &entry->work;
    if (!entry->handle.id)
        return;
    bool stale = false;
    for (size_t i = 0; i < work->range_count; i++)
        stale |= work->ranges[i].buffer->destroyed;
    millrace_stream stream = pick_work_stream(m);
    if (!model_is_allowed(m, stream, work))
        return;
    work->amount = (uint32_t)model_pick(m, UINT32_MAX);
    EXPECT(millrace_prepared_launch(stream, entry->handle, grid_for(work), &work->amount,
                                    sizeof work->amount),
           stale ? MILLRACE_ERROR_DESTROYED : MILLRACE_OK);
    if (!stale)
        model_queued(m, stream, work);
}

/* ---- Transfers ------------------------------------------------------------------------------ */

OPERATION(copy, 100)
{
    range to = pick_range(m);
    range from = pick_range(m);
    to.size = from.size = smaller(to.size, from.size);
    if (overlap(to, from))
        return;
    millrace_stream stream = pick_work_stream(m);
    CALL(millrace_copy(stream, to.buffer->handle, to.offset, from.buffer->handle, from.offset,
                       size_or_whole(m, from)));
    model_queued(m, stream,
                 &(model_work){.kind = WORK_COPY, .ranges = {to, from}, .range_count = 2});
}

OPERATION(copy_by_callback, 60)
{
    range to = pick_range(m);
    range from = pick_range(m);
    to.size = from.size = smaller(to.size, from.size);
    model_work work = {WORK_COPY, .ranges = {to, from}, .range_count = 2, .by_callback = true};
    millrace_stream stream = pick_work_stream(m);
    if (to.size == 0 || overlap(to, from) || !model_is_allowed(m, stream, &work))
        return;
    CALL(copier_queue(&m->copier, stream, millrace_slice(to.buffer->handle, to.offset, to.size),
                      millrace_slice(from.buffer->handle, from.offset, size_or_whole(m, from)),
                      model_pick(m, 4) ? MAY_OVERLAP : 0));
    model_queued(m, stream, &work);
}

static model_work writing(range to, unsigned char *bytes, size_t count)
{
    model_work work = {.kind = WORK_WRITE, .range_count = 1, .byte_count = count};
    work.ranges[0] = to;
    work.bytes = bytes;
    return work;
}

static void queue_fill(model *m, millrace_stream stream, model_work work)
{
    range to = work.ranges[0];
    CALL(millrace_fill(stream, to.buffer->handle, to.offset, size_or_whole(m, to), work.bytes,
                       work.byte_count));
    model_queued(m, stream, &work);
}

void model_fill(model *m, millrace_stream stream, range to)
{
    size_t size = model_pick(m, 2) ? (size_t)1 << model_pick(m, 4) : 1 + model_pick(m, 40);
    queue_fill(m, stream, writing(to, random_bytes(m, size), size));
}

OPERATION(fill, 80)
{
    millrace_stream stream = pick_work_stream(m);
    model_fill(m, stream, pick_range(m));
}

/* By the first kernel, which stores its amount, or by a transfer. */
void model_write_word(model *m, range to, uint32_t value)
{
    unsigned char *bytes = memcpy(model_allocate(m, sizeof value), &value, sizeof value);
    model_work work = writing(to, bytes, sizeof value);
    if (model_pick(m, 2) && to.offset % m->f.info.binding_alignment == 0) {
        work.kind = WORK_LAUNCH;
        work.amount = value;
        queue_launch(m, &work);
    } else {
        queue_fill(m, pick_work_stream(m), work);
    }
}

OPERATION(write_grid, 40)
{
    range to = pick_grid_width(m);
    model_write_word(m, to, (uint32_t)model_pick(m, 6));
}

OPERATION(upload, 60)
{
    range to = pick_range(m);
    model_work work = writing(to, random_bytes(m, to.size), to.size);
    millrace_stream stream = pick_work_stream(m);
    unsigned char *lent = memcpy(model_allocate(m, to.size), work.bytes, to.size);
    CALL(millrace_upload(stream, to.buffer->handle, to.offset, lent, to.size));
    memset(lent, MODEL_SPOILED, to.size);
    model_queued(m, stream, &work);
}

OPERATION(download, 60)
{
    model_download *entry = &m->downloads[model_pick(m, MODEL_DOWNLOADS)];
    if (entry->work.target)
        return;
    range from = pick_range(m);
    millrace_stream stream = pick_work_stream(m);
    model_work work = {.kind = WORK_DOWNLOAD,
                       .ranges = {from},
                       .range_count = 1,
                       .bytes = model_allocate(m, from.size),
                       .target = model_allocate(m, from.size)};
    CALL(millrace_download(stream, from.buffer->handle, from.offset, work.target, from.size));
    model_queued(m, stream, &work);
    if (stream.id != m->recorder.id)
        *entry = (model_download){{stream, m->step}, work};
}

/* ---- Arenas --------------------------------------------------------------------------------- */

/* A long run of work with no wait in it, of which a recording takes as much as leaves it room. */
OPERATION(work_on_many_slices, 50)
{
    static void (*const kinds[])(model * m) = {launch, launch, launch_indirect, copy,
                                               fill,   upload, copy_by_callback};
    for (uint64_t left = m->arenas ? model_pick(m, 500) : 0; left > 0; left--) {
        if (m->recorder.id && m->recording.work_count > MODEL_MOST_WORK / 2)
            return;
        kinds[model_pick(m, COUNT_OF(kinds))](m);
    }
}
