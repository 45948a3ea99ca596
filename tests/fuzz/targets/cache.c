/* A cache file. No mutation gets past the checksum, so the payload is also tried with a good one.
 */
#include "runtime/shader/cached.h"
#include "tests/fuzz/target.h"

static void check_shader(cache_bytes payload)
{
    static cached_shader found;
    if (!cached_parse_shader(payload, &found))
        return;
    touch(found.spirv.data, found.spirv.size);
    touch_text(found.warnings);
    REQUIRE(found.request_count <= INCLUDES_MOST);
    for (size_t i = 0; i < found.request_count; i++)
        touch_text(found.requests[i].name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const digest key;
    cache_bytes found;
    bool accepted = cache_parse_entry((cache_bytes){data, size}, &key, &found);
    if (size < sizeof(cache_header)) {
        REQUIRE(!accepted);
        return 0;
    }
    cache_bytes payload = {data + sizeof(cache_header), size - sizeof(cache_header)};
    cache_header header = cache_header_for(&key, payload);
    REQUIRE(accepted == (memcmp(data, &header, sizeof header) == 0));

    unsigned char *mended = (unsigned char *)terminated_copy(data, size);
    memcpy(mended, &header, sizeof header);
    REQUIRE(cache_parse_entry((cache_bytes){mended, size}, &key, &found));
    REQUIRE(found.data == mended + sizeof header && found.size == payload.size);
    free(mended);
    check_shader(payload);
    return 0;
}
