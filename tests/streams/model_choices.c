/* A random program's choices, biased towards those that show faults. */
#include "tests/streams/model.h"

void *model_allocate(model *m, size_t size)
{
    m->allocations = test_grow(m->allocations, m->allocation_count, sizeof *m->allocations);
    return m->allocations[m->allocation_count++] = test_allocate(size);
}

millrace_status unless_foreseen(const model *m, millrace_status status)
{
    return m->failing && status == MILLRACE_ERROR_SUBMIT ? MILLRACE_OK : status;
}

/* A linear congruential generator with Knuth's constants; only its high bits are good. */
uint64_t model_pick(model *m, uint64_t bound)
{
    m->random = m->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (m->random >> 32) % bound;
}

unsigned char *random_bytes(model *m, uint64_t size)
{
    unsigned char *bytes = model_allocate(m, size);
    for (uint64_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)model_pick(m, 256);
    return bytes;
}

/* Mostly the same one as before, so that batches get long enough to need barriers. */
millrace_stream pick_stream(model *m)
{
    if (model_pick(m, 3) == 0)
        m->last_stream = (unsigned)model_pick(m, MODEL_STREAMS);
    millrace_stream stream = m->streams[m->last_stream];
    return stream.id == m->recorder.id ? m->streams[0] : stream;
}

unsigned char *bytes_of(range of)
{
    return of.buffer->bytes + of.offset;
}

bool overlap(range a, range b)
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

/* Most slices lie in one arena, so that hundreds of them have claims on it at once. The rare long
 * one covers many others. */
static range pick_slice(model *m)
{
    model_buffer *buffer = m->buffers[model_pick(m, 8) ? 0 : model_pick(m, MODEL_BUFFERS)];
    uint64_t offset = pick_place(m, 0, buffer->size);
    uint64_t reach = model_pick(m, 200) ? 600 : buffer->size;
    uint64_t end = pick_place(m, offset, smaller(offset + reach, buffer->size));
    return (range){buffer, offset, end - offset};
}

range pick_range(model *m)
{
    if (m->arenas)
        return pick_slice(m);
    model_buffer *buffer = m->buffers[model_pick(m, MODEL_BUFFERS)];
    if (model_pick(m, 8) == 0)
        return (range){buffer, 0, buffer->size};
    uint64_t offset = pick_place(m, 0, buffer->size);
    uint64_t near = offset + 600 < buffer->size ? offset + 600 : buffer->size;
    uint64_t end = pick_place(m, offset, model_pick(m, 2) ? near : buffer->size);
    return (range){buffer, offset, end - offset};
}

range pick_binding(model *m)
{
    uint64_t alignment = m->f.info.binding_alignment;
    range binding = pick_range(m);
    binding.offset = binding.offset / alignment * alignment;
    binding.size = binding.size / 4 * 4;
    return binding;
}

/* The same bytes, said in either way. */
uint64_t size_or_whole(model *m, range of)
{
    return of.offset + of.size == of.buffer->size && model_pick(m, 2) ? MILLRACE_WHOLE : of.size;
}

void expect_same(const model *m, const char *what, const unsigned char *got,
                 const unsigned char *expected, uint64_t size)
{
    for (uint64_t i = 0; !m->failing && i < size; i++) {
        if (got[i] != expected[i])
            ck_abort_msg("%s: byte %ju of a %s of %ju is %u, not %u", m->context, (uintmax_t)i,
                         what, (uintmax_t)size, got[i], expected[i]);
    }
}
