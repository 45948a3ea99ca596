/* A map's expression is refused with a message, or becomes one GLSL function with no directive or
 * comment in it. The input's first byte chooses the dtype. */
#include "kernels/map/expression.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t dtypes[] = {MILLRACE_F32, MILLRACE_F64, MILLRACE_I32, MILLRACE_U32};
    static const millrace_map_input inputs[] = {{.name = "x"}, {.name = "y"}, {.name = "rate"}};
    if (size == 0 || size > MAP_LONGEST_EXPRESSION)
        return 0;
    char *text = terminated_copy(data + 1, size - 1);
    text_buffer written = {0};
    millrace_set_last_error("%s", "");
    millrace_status status =
        expression_write(&(map_expression){text, dtypes[data[0] % 4], inputs, 3}, &written);
    char *glsl = written.data;
    REQUIRE(!written.failed);
    if (status == MILLRACE_OK) {
        REQUIRE(!strchr(glsl, '#') && !strstr(glsl, "//") && !strstr(glsl, "/*"));
        REQUIRE(strchr(glsl, '}') && strchr(glsl, '}') == strrchr(glsl, '}'));
    } else {
        REQUIRE(millrace_last_error()[0]);
    }
    free(glsl);
    free(text);
    return 0;
}
