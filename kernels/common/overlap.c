/* Decides whether two views share a byte.
 *
 * Count one view's bytes upward from its lowest, and the other's downward from its highest. They
 * meet if some whole multiples of all their strides, each within its axis, add up to the distance
 * between those two bytes. A search tries the longest stride first. For slices of one array that
 * leaves only a few choices on each axis. */
#include "kernels/common/strided.h"

#include <string.h>

enum {
    /* Each view has its axes, and the bytes of an element are one more. */
    MOST_TERMS = 2 * (MILLRACE_MAX_RANK + 1),
    /* The problem is NP-complete, so a search that takes more steps counts as an overlap. */
    MOST_STEPS = 1 << 16
};

typedef struct search {
    struct term {
        uint64_t stride, most; /* the term is from 0 to `most` strides, in bytes */
        /* Of the later terms together: their largest sum, and what every sum is a multiple of. */
        uint64_t rest, divisor;
    } terms[MOST_TERMS]; /* the longest stride first, and no stride twice */
    uint32_t count, steps;
} search;

static void add_term(search *s, uint64_t stride, uint64_t most)
{
    if (stride == 0 || most == 0)
        return;
    uint32_t place = 0;
    while (place < s->count && s->terms[place].stride > stride)
        place++;
    if (place == s->count || s->terms[place].stride != stride) {
        for (uint32_t i = s->count++; i > place; i--)
            s->terms[i] = s->terms[i - 1];
        s->terms[place] = (struct term){.stride = stride};
    }
    s->terms[place].most += most;
}

static void add_view(search *s, const strided *view)
{
    const millrace_array *array = &view->o.array;
    uint64_t bytes = dtype_bytes(array->dtype);
    for (uint32_t axis = 0; axis < array->rank; axis++)
        add_term(s, magnitude(view->strides[axis]) * bytes, array->shape[axis] - 1);
    add_term(s, 1, bytes - 1);
}

/* Makes one term of two wherever the shorter one's multiples fill all the gaps of the longer one's,
 * as with every row and every other row. The search would try each way of sharing a sum. */
static void merge_terms(search *s)
{
    for (uint32_t shorter = s->count; shorter-- > 1;) {
        for (uint32_t longer = shorter; longer-- > 0;) {
            struct term *a = &s->terms[shorter], *b = &s->terms[longer];
            if (b->stride > a->stride * (a->most + 1) || b->stride % a->stride != 0)
                continue;
            a->most += b->most * (b->stride / a->stride);
            memmove(b, b + 1, (--s->count - longer) * sizeof *b);
            shorter--;
        }
    }
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Tells whether the terms from `first` on may add up to `sum`. */
static bool may_add_up(search *s, uint32_t first, uint64_t sum)
{
    if (first == s->count)
        return sum == 0;
    const struct term *t = &s->terms[first];
    /* Apart from the bytes of the elements, the sum must be a multiple of the common divisor. */
    const struct term *last = &s->terms[s->count - 1];
    uint64_t slack = last->stride == 1 ? last->most : 0;
    if (t != last && sum % common_divisor(t->stride, t->divisor) > slack)
        return false;
    uint64_t fewest = sum > t->rest ? divide_up(sum - t->rest, t->stride) : 0;
    for (uint64_t times = fewest; times <= smaller(t->most, sum / t->stride); times++) {
        if (++s->steps > MOST_STEPS || may_add_up(s, first + 1, sum - times * t->stride))
            return true;
    }
    return false;
}

static bool may_overlap(const strided *one, const strided *other)
{
    const millrace_array *a = &one->o.array, *b = &other->o.array;
    uint64_t begin = a->offset * dtype_bytes(a->dtype);
    uint64_t end = (b->offset + other->o.span) * dtype_bytes(b->dtype);
    if (a->buffer.id != b->buffer.id || !one->o.count || !other->o.count || end <= begin)
        return false;
    search s = {.count = 0};
    add_view(&s, one);
    add_view(&s, other);
    merge_terms(&s);
    for (uint32_t i = s.count; i-- > 1;) {
        const struct term *t = &s.terms[i];
        s.terms[i - 1].rest = t->rest + t->stride * t->most;
        s.terms[i - 1].divisor = t->stride == 1 ? 0 : common_divisor(t->stride, t->divisor);
    }
    return may_add_up(&s, 0, end - 1 - begin);
}

millrace_status strided_check_no_overlap(const strided *out, const strided *in, bool in_place)
{
    if ((in_place && strided_is_same(out, in)) || !may_overlap(out, in))
        return MILLRACE_OK;
    return operand_fail_overlap(&out->o, &in->o, in_place);
}
