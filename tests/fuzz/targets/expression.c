/* A formula is refused with a message, or becomes GLSL statements with no directive, comment or
 * brace in them. The input's first two bytes choose the dtypes. */
#include "kernels/map/values.h"
#include "tests/fuzz/target.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || size > FORMULA_LONGEST_TEXT)
        return 0;
    char *text = terminated_copy(data + 2, size - 2);
    formula f = {text, .input_count = 3, .output_count = 1,
                 .inputs = {{"x", data[0] % DTYPE_COUNT, .value = NAN},
                            {"y", data[0] / DTYPE_COUNT, .value = NAN},
                            {"rate", .is_number = true, .value = -2}},
                 .outputs = {{"out", data[1] % DTYPE_COUNT, .value = NAN}}};
    static compiled_formula compiled;
    millrace_set_last_error("%s", "");
    if (formula_compile(&f, &compiled) == MILLRACE_OK) {
        bool needed[FORMULA_MOST_VALUES];
        for (uint32_t i = 0; i < compiled.value_count; i++) {
            needed[i] = compiled.values[i].is_used;
            REQUIRE(!needed[i] || compiled.values[i].weakness == STRONG);
        }
        text_buffer glsl = {0};
        values_write(&compiled, needed, &glsl);
        REQUIRE(!glsl.failed && !strpbrk(glsl.data, "#/{}"));
        free(glsl.data);
    } else {
        REQUIRE(millrace_last_error()[0]);
    }
    free(text);
    return 0;
}
