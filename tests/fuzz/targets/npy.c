/* A .npy file is refused with a message, or gives an array that survives writing and reading. */
#include "tests/fuzz/target.h"
#include "tools/cli/data/array_file.h"

static void check_round_trip(arena *memory, const array *values)
{
    bytes written;
    FILE *stream = open_memstream(&written.data, &written.size);
    REQUIRE(stream);
    npy_write(stream, values);
    REQUIRE(fclose(stream) == 0 && arena_adopt(memory, written.data));
    array again;
    REQUIRE(npy_read(memory, written, false, &again));
    REQUIRE(again.shape.rank == values->shape.rank && again.shape.count == values->shape.count);
    REQUIRE(again.dtype == values->dtype);
    REQUIRE(memcmp(again.data, values->data, array_size(values)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena memory = {0};
    bytes file = {arena_adopt(&memory, terminated_copy(data, size)), size};
    array values;
    failure_last()->message[0] = '\0';
    if (npy_read(&memory, file, false, &values)) {
        check_round_trip(&memory, &values);
        array_convert(&memory, &values, size % 2 ? MILLRACE_F16 : MILLRACE_I32);
    } else {
        REQUIRE(failure_last()->message[0]);
    }
    arena_free(&memory);
    return 0;
}
