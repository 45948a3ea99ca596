/* Sorts integers along axes, against a sort of each line on the host. sort.c has the floats. */
#include "tests/kernels/mirrors.h"

#include <stdlib.h>

typedef enum result {
    KEYS,
    IN_PLACE,
    INDICES,
    WIDE_INDICES
} result;

typedef struct item {
    int64_t key, rank; /* `rank` is the key, or its complement for a descending sort */
    size_t index;
} item;

static int compare_items(const void *one, const void *other)
{
    const item *a = one, *b = other;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : (a->index > b->index) - (a->index < b->index);
}

static void sort_on_host(const mirror *out, const mirror *keys, int32_t axis, uint32_t flags,
                         bool gives_indices)
{
    size_t length = axis == MILLRACE_ALL_AXES ? keys->count : keys->view.shape[axis], inner = 1;
    for (int32_t later = axis + 1; axis >= 0 && later < (int32_t)keys->view.rank; later++)
        inner *= keys->view.shape[later];
    item *items = test_allocate(length * sizeof *items);
    for (size_t line = 0; line * length < keys->count; line++) {
        size_t start = line / inner * length * inner + line % inner;
        for (size_t i = 0; i < length; i++) {
            int64_t key = mirror_integer(keys, start + i * inner);
            items[i] = (item){key, flags ? ~key : key, i};
        }
        qsort(items, length, sizeof *items, compare_items);
        for (size_t i = 0; i < length; i++)
            mirror_set(out, start + i * inner,
                       gives_indices ? (int64_t)items[i].index : items[i].key);
    }
    free(items);
}

static void check_axis(const fixture *f, millrace_dtype dtype, millrace_array shape, int32_t axis,
                       mirror_layout layout, result wanted, uint32_t flags)
{
    if (!can_store_dtype(f, dtype))
        return;
    const millrace_dtype out_dtypes[] = {dtype, dtype, MILLRACE_I32, MILLRACE_I64};
    mirror keys = mirror_new(f, dtype, shape, layout);
    mirror out = mirror_new(f, out_dtypes[wanted], shape, layout);
    for (size_t i = 2; i < keys.count; i += 3)
        mirror_set(&keys, i, mirror_integer(&keys, mirror_random() % i));
    millrace_view from = mirror_put(&keys), to = mirror_put(&out);
    OK(wanted >= INDICES
           ? millrace_argsort(f->stream, to, from, axis, flags)
           : millrace_sort_axis(f->stream, wanted == KEYS ? to : from, from, axis, flags));
    sort_on_host(wanted == IN_PLACE ? &keys : &out, &keys, axis, flags, wanted >= INDICES);
    mirror_expect(&out);
    mirror_expect(&keys);
}

TEST(each_line_is_sorted_by_itself_whatever_its_length_and_layout)
{
    /* A tile holds hundreds of the first lines, a few of the next, and a part of the last. */
    const millrace_array shapes[] = {SHAPE(1301, 2), SHAPE(9, 1), SHAPE(3, 0), SHAPE(41, 100),
                                     SHAPE(3, 7001)};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        check_axis(&f, MILLRACE_I32, shapes[i], 1, MISALIGNED, INDICES, 0);
        check_axis(&f, MILLRACE_I32, shapes[i], 1, TANGLED, INDICES, MILLRACE_SORT_DESCENDING);
    }
    for (result wanted = KEYS; wanted <= WIDE_INDICES; wanted++) {
        check_axis(&f, MILLRACE_I32, SHAPE(5, 30, 7), 1, MISALIGNED, wanted, 0);
        check_axis(&f, MILLRACE_I32, SHAPE(50, 30), 1, MISALIGNED, wanted,
                   MILLRACE_SORT_DESCENDING);
    }
    check_axis(&f, MILLRACE_I32, SHAPE(5, 30), MILLRACE_ALL_AXES, TANGLED, INDICES, 0);
    check_axis(&f, MILLRACE_I32, NO_SHAPE, MILLRACE_ALL_AXES, MISALIGNED, INDICES, 0);
    fixture_close(&f);
}

TEST(keys_may_be_integers_of_8_and_of_64_bits)
{
    test_disable("shaderInt64");
    fixture f = fixture_open();
    check_axis(&f, MILLRACE_I64, SHAPE(9, 20), 1, MISALIGNED, KEYS, MILLRACE_SORT_DESCENDING);
    /* These take a single pass, which cannot write where it reads. */
    check_axis(&f, MILLRACE_I8, SHAPE(2, 7001), 1, MISALIGNED, IN_PLACE, 0);
    fixture_close(&f);
}

TEST(sorts_along_an_axis_refuse_what_does_not_fit)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    fixture f = fixture_open();
    millrace_buffer a = new_words(&f, "a", WORDS, 1), b = new_words(&f, "b", WORDS, 2);
    millrace_view keys = millrace_view_of(millrace_matrix(a, MILLRACE_I32, 3, 3)), turned = keys;
    millrace_view flat = millrace_view_of(millrace_vector(b, MILLRACE_I32, 9));
    millrace_view pairs = millrace_view_of(millrace_vector(b, MILLRACE_C64, 9));
    OK(millrace_view_transpose(&turned, 0, 1));
    FAILS(millrace_sort_axis(f.stream, flat, keys, 0, 0), invalid,
          "`out` (i32 [9]) does not fit `keys` (i32 [3, 3])");
    FAILS(millrace_sort_axis(f.stream, keys, keys, -3, 0), invalid, "has no axis -3");
    FAILS(millrace_sort_axis(f.stream, turned, keys, 0, 0), invalid, "overlaps `keys`");
    FAILS(millrace_sort_axis(f.stream, pairs, pairs, 0, 0), invalid, "`keys` is c64");
    FAILS(millrace_argsort(f.stream, keys, keys, 0, 0), invalid, "overlaps `keys`");
    FAILS(millrace_argsort(f.stream, pairs, flat, 0, 0), invalid, "`out` is c64");
    fixture_close(&f);
}
