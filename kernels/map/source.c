/* Puts together the GLSL of a map's kernel, which is compiled at run time. Most of it is fixed text
 * from .glsl files. Only a few macros, the expression and the reading of the inputs are
 * generated. */
#include "kernels/map/source.h"

/* Embeds the .glsl files as four strings. The compiler does not report .incbin files as
 * dependencies, so the Makefile names their folders. */
__asm__(".pushsection .rodata\n"
        "map_prelude: .incbin \"kernels/common/numbers.glsl\"\n"
        ".incbin \"kernels/common/workgroup.glsl\"\n"
        ".incbin \"kernels/elementwise/vec4s.glsl\"\n"
        ".incbin \"kernels/map/inputs.glsl\"\n"
        ".byte 0\n"
        "map_operators: .incbin \"kernels/map/operators.glsl\"\n"
        ".byte 0\n"
        "map_functions: .incbin \"kernels/elementwise/series.glsl\"\n"
        ".incbin \"kernels/map/functions.glsl\"\n"
        ".byte 0\n"
        "map_main: .incbin \"kernels/map/main.glsl\"\n"
        ".byte 0\n"
        ".popsection");
extern const char map_prelude[] __attribute__((visibility("hidden")));
extern const char map_operators[] __attribute__((visibility("hidden")));
extern const char map_functions[] __attribute__((visibility("hidden")));
extern const char map_main[] __attribute__((visibility("hidden")));

millrace_status source_write_compute(const map_expression *e, const adapter_traits *traits,
                                     FILE *glsl)
{
    bool is_double = e->dtype == MILLRACE_F64;
    if (traits_have(traits, is_double ? "shaderSignedZeroInfNanPreserveFloat64"
                                      : "shaderSignedZeroInfNanPreserveFloat32"))
        fprintf(glsl, "#define PRESERVED_WIDTH %d\n", is_double ? 64 : 32);
    if (traits->is_cpu)
        fputs("#define HIDDEN_LITERALS\n", glsl);
    else if (!is_double)
        fputs("#define ROUGH_DIVISION\n", glsl);
    fputs(map_operators, glsl);
    if (DTYPE_BIT(e->dtype) & FLOAT_DTYPES)
        fputs(map_functions, glsl);
    return expression_write(e, glsl);
}

/* Writes the inputs' bindings, and compute_vec4(), which reads the inputs for four elements of the
 * output and evaluates the expression for each. main.glsl calls it. */
static void write_inputs(const map_form *form, FILE *glsl)
{
    static const char *const readings[] = {
        "NUMBER",       "SINGLE",    "SINGLE_WIDE",       "FULL",
        "FULL_ALIGNED", "BROADCAST", "BROADCAST_ALIGNED", "BROADCAST_REPEATED"};
    for (int i = 0, binding = 1; i < form->input_count; i++) {
        if (form->inputs[i].reading != READ_NUMBER)
            fprintf(glsl, "INPUT(%d, x%d_);\n", binding++, i);
    }
    fputs("NUMBER4 compute_vec4(uvec4 at, bool whole) {\n", glsl);
    for (int i = 0; i < form->input_count; i++)
        fprintf(glsl, "NUMBER4 v%d = READ_%s(x%d_, %d, %du);\n", i,
                readings[form->inputs[i].reading], i, form->inputs[i].word, form->inputs[i].axes);
    fputs("NUMBER4 results;\n[[unroll]] for (int i = 0; i < 4; i++)\n"
          "results[i] = compute(",
          glsl);
    for (int i = 0; i < form->input_count; i++)
        fprintf(glsl, "%sv%d[i]", i ? ", " : "", i);
    fputs(");\nreturn results;\n}\n", glsl);
}

millrace_status source_write(const map_form *form, const map_expression *e,
                             const adapter_traits *traits, FILE *glsl)
{
    fprintf(glsl, "#version 450\n#define DTYPE_%s\n#define RANK %d\n#define WORD_COUNT %d\n",
            dtype_name(form->dtype), form->rank, form->word_count);
    if (form->dtype == MILLRACE_F16 && traits->has_native_f16)
        fputs("#define NATIVE_F16\n", glsl);
    fputs(map_prelude, glsl);
    TRY(source_write_compute(e, traits, glsl));
    write_inputs(form, glsl);
    fputs(map_main, glsl);
    return MILLRACE_OK;
}
