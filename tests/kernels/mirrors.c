/* Makes and checks the views of mirrors.h. */
#include "tests/kernels/mirrors.h"

#include "runtime/base/dtype.h"

#include <stdlib.h>

enum {
    GUARD = 16 /* elements on each side */
};

uint64_t mirror_random(void)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return state ^ state >> 32;
}

mirror mirror_new(const fixture *f, millrace_dtype dtype, millrace_array shape,
                  mirror_layout layout)
{
    shape.dtype = dtype;
    shape.offset = GUARD + (layout != ALIGNED);
    mirror m = {millrace_view_of(shape), 1, dtype_bytes(dtype), 0, NULL};
    size_t room = 1;
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
        m.count *= shape.shape[axis];
        if (layout == TANGLED)
            m.view.strides[axis] = 2 * (int64_t)room;
        room *= shape.shape[axis] + (layout == TANGLED);
    }
    if (layout == TANGLED && shape.rank > 0)
        OK(millrace_view_slice(&m.view, 0, -1, shape.shape[0], -1));
    m.size = (shape.offset + (layout == TANGLED ? 2 * room : room) + GUARD) * m.element_size;
    m.bytes = test_allocate(m.size);
    for (size_t i = 0; i < m.size; i++)
        m.bytes[i] = (unsigned char)(mirror_random() >> 24);
    OK(millrace_buffer_create(f->device, MILLRACE_DESC(millrace_buffer_desc, .size = m.size),
                              &m.view.buffer));
    return m;
}

void *mirror_at(const mirror *m, size_t index)
{
    uint64_t at = m->view.offset;
    for (uint32_t axis = m->view.rank; axis-- > 0; index /= m->view.shape[axis])
        at += index % m->view.shape[axis] * (uint64_t)m->view.strides[axis];
    return m->bytes + at * m->element_size;
}

void mirror_set(const mirror *m, size_t index, int64_t value)
{
    memcpy(mirror_at(m, index), &value, m->element_size);
}

int64_t mirror_integer(const mirror *m, size_t index)
{
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * m->element_size - 1);
    memcpy(&bits, mirror_at(m, index), m->element_size);
    return (int64_t)(DTYPE_BIT(m->view.dtype) & SIGNED_DTYPES ? (bits ^ sign) - sign : bits);
}

millrace_view mirror_put(const mirror *m)
{
    OK(millrace_buffer_write(m->view.buffer, 0, m->bytes, m->size));
    return m->view;
}

void mirror_expect(mirror *m)
{
    unsigned char *got = test_allocate(m->size);
    OK(millrace_buffer_read(m->view.buffer, 0, got, m->size));
    for (size_t i = 0; i < m->size; i++) {
        if (got[i] != m->bytes[i])
            ck_abort_msg("a view of %zu %s has 0x%02x and not 0x%02x in element %zu of its buffer",
                         m->count, dtype_name(m->view.dtype), got[i], m->bytes[i],
                         i / m->element_size);
    }
    free(got);
    free(m->bytes);
}

bool can_store_dtype(const fixture *f, millrace_dtype dtype)
{
    if (dtype_bytes(dtype) == 1)
        return can_test_case(f, "8-bit elements", "storageBuffer8BitAccess");
    return dtype_bytes(dtype) > 2 ||
           can_test_case(f, "16-bit elements", "storageBuffer16BitAccess");
}
