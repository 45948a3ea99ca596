/* Puts together the GLSL of a map's kernel, which is compiled at run time. Most of it is fixed text
 * from .glsl files. Only a few macros, the expression and the reading of the inputs are
 * generated. */
#include "kernels/map/source.h"

/* The build turns each .glsl file into a string. */
/* clang-format off */
static const char map_prelude[] =
#include "kernels/common/numbers.glsl.inc"
#include "kernels/common/workgroup.glsl.inc"
#include "kernels/elementwise/vec4s.glsl.inc"
#include "kernels/map/inputs.glsl.inc"
    ;
static const char map_operators[] =
#include "kernels/map/operators.glsl.inc"
    ;
static const char map_functions[] =
#include "kernels/elementwise/series.glsl.inc"
#include "kernels/map/functions.glsl.inc"
    ;
static const char map_main[] =
#include "kernels/map/main.glsl.inc"
    ;
/* clang-format on */

millrace_status source_write_compute(const map_expression *e, const adapter_traits *traits,
                                     text_buffer *glsl)
{
    if (traits->is_cpu)
        text_put(glsl, "#define HIDDEN_LITERALS\n");
    else if (!traits->keeps_nan_unaided)
        text_put(glsl, "#define HIDDEN_ZEROS\n");
    if (!traits->is_cpu && e->dtype != MILLRACE_F64)
        text_put(glsl, "#define ROUGH_DIVISION\n");
    text_put(glsl, map_operators);
    if (DTYPE_BIT(e->dtype) & FLOAT_DTYPES)
        text_put(glsl, map_functions);
    return expression_write(e, glsl);
}

/* Writes the inputs' bindings, and compute_vec4(), which reads the inputs for four elements of the
 * output and evaluates the expression for each. main.glsl calls it. */
static void write_inputs(const map_form *form, text_buffer *glsl)
{
    static const char *const readings[] = {
        "NUMBER",       "SINGLE",    "SINGLE_WIDE",       "FULL",
        "FULL_ALIGNED", "BROADCAST", "BROADCAST_ALIGNED", "BROADCAST_REPEATED"};
    for (int i = 0, binding = 1; i < form->input_count; i++) {
        if (form->inputs[i].reading != READ_NUMBER)
            text_print(glsl, "INPUT(%d, x%d_);\n", binding++, i);
    }
    text_put(glsl, "NUMBER4 compute_vec4(uvec4 at, bool whole) {\n");
    for (int i = 0; i < form->input_count; i++)
        text_print(glsl, "NUMBER4 v%d = READ_%s(x%d_, %d, %du);\n", i,
                   readings[form->inputs[i].reading], i, form->inputs[i].word,
                   form->inputs[i].axes);
    text_put(glsl, "NUMBER4 results;\n[[unroll]] for (int i = 0; i < 4; i++)\n"
                   "results[i] = compute(");
    for (int i = 0; i < form->input_count; i++)
        text_print(glsl, "%sv%d[i]", i ? ", " : "", i);
    text_put(glsl, ");\nreturn results;\n}\n");
}

millrace_status source_write(const map_form *form, const map_expression *e,
                             const adapter_traits *traits, text_buffer *glsl)
{
    text_print(glsl, "#version 450\n#define DTYPE_%s\n#define RANK %d\n#define WORD_COUNT %d\n",
               dtype_name(form->dtype), form->rank, form->word_count);
    if (form->dtype == MILLRACE_F16 && traits->has_native_f16)
        text_put(glsl, "#define NATIVE_F16\n");
    text_put(glsl, map_prelude);
    TRY(source_write_compute(e, traits, glsl));
    write_inputs(form, glsl);
    text_put(glsl, map_main);
    return MILLRACE_OK;
}
