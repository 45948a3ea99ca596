/* A CSV file is refused with a message, or gives a whole array within the limit. The input's first
 * byte and its size choose what the batch says about the file. */
#include "tests/fuzz/target.h"
#include "tools/cli/data/array_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const millrace_dtype dtypes[] = {MILLRACE_F32, MILLRACE_F64, MILLRACE_F16, MILLRACE_BF16,
                                            MILLRACE_I32, MILLRACE_U8,  MILLRACE_I64, MILLRACE_U64};
    static const char decimals[] = {0, 0, '.', ','};
    static const uint64_t sizes[] = {2, 3};
    static const shape table = {sizes, 2, 6};
    static const table_column columns[] = {{.index = 1}, {.index = 0}, {.heading = "b"}};
    if (size == 0)
        return 0;
    array_request request = {.path = "input.csv",
                             .dtype = dtypes[data[0] % 8],
                             .dtype_given = data[0] & 8,
                             .decimal = decimals[data[0] / 16 % 4],
                             .header = size % 3,
                             .columns = size / 3 % 4 ? columns : NULL,
                             .column_count = size / 3 % 4,
                             .shape = data[0] & 64 ? &table : NULL,
                             .size_limit = data[0] & 128 ? 64 : 1 << 20};
    arena memory = {0};
    bytes text = {arena_adopt(&memory, terminated_copy(data + 1, size - 1)), size - 1};
    array values;
    failure_last()->message[0] = '\0';
    if (input_decode_text(&memory, request.path, &text) &&
        csv_read(&memory, &request, text, &values)) {
        REQUIRE(array_size(&values) <= request.size_limit);
        touch(values.data, array_size(&values));
    } else {
        REQUIRE(failure_last()->message[0]);
    }
    arena_free(&memory);
    return 0;
}
