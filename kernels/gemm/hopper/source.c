/* Puts a product's settings and its epilogue before the .ptx files, and expands the whole. */
#include "kernels/gemm/hopper/source.h"

#include "kernels/gemm/hopper/template.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The build turns each .ptx file into a string. */
/* clang-format off */
static const char hopper_text[] =
#include "kernels/gemm/hopper/product.ptx.inc"
#include "kernels/gemm/hopper/load.ptx.inc"
#include "kernels/gemm/hopper/multiply.ptx.inc"
#include "kernels/gemm/hopper/store.ptx.inc"
    ;
static const char hopper_operations[] =
#include "kernels/gemm/hopper/operations.ptx.inc"
    ;
/* clang-format on */

enum {
    /* The expression stands in the kernel 32 times. A longer one takes seconds to compile, and so
     * long to run that a launch of its own costs little. */
    MOST_VALUES = 48
};

static millrace_status check_step(void *can, const expression_step *step)
{
    char macro[32];
    snprintf(macro, sizeof macro, "op_%s", step->operation ? step->operation : "");
    if (step->value >= MOST_VALUES ||
        (step->operation && !template_has_macro(hopper_operations, macro)))
        *(bool *)can = false;
    return MILLRACE_OK;
}

millrace_status hopper_can_write(const map_expression *e, bool *can)
{
    int result;
    *can = true;
    return expression_parse(e, check_step, can, &result);
}

static millrace_status write_step(void *text, const expression_step *step)
{
    if (!step->operation) {
        text_print(text, "mov.f32 %%v%d, 0f%08" PRIx32 ";\n", step->value, step->bits[0]);
        return MILLRACE_OK;
    }
    text_print(text, "#use op_%s %%v%d", step->operation, step->value);
    for (int i = 0; i < step->argument_count; i++)
        text_print(text, " %%v%d", step->arguments[i]);
    text_put(text, "\n");
    return MILLRACE_OK;
}

static void write_array(const char *name, const hopper_array_form *array, text_buffer *text)
{
    text_print(text, "#define %s_TYPE %s\n", name, dtype_name(array->dtype));
    text_print(text, "#let %s_BYTES %u\n", name, (unsigned)dtype_bytes(array->dtype));
    text_print(text, "#let %s_IS_ARRAY %d\n", name, array->is_array);
    text_print(text, "#let %s_HAS_ROWS %d\n", name, array->has_rows);
    text_print(text, "#let %s_HAS_COLUMNS %d\n", name, array->has_columns);
    text_print(text, "#let %s_ALIGNED %d\n", name, array->aligned);
}

/* Returns how many passes can have their loads in registers at once: four values for each pass of
 * each array with rows, and 32 in all. */
static uint32_t passes_at_once(const hopper_form *form)
{
    uint32_t arrays = form->reads_out;
    for (size_t i = 0; i < form->input_count; i++)
        arrays += form->inputs[i].has_rows;
    return 8 / power_of_two_for(arrays, 8);
}

static void write_settings(const hopper_form *form, text_buffer *text)
{
    uint32_t sum = dtype_widened(form->dtype);
    text_print(text, "#define MULTIPLIED %s\n",
               form->dtype == MILLRACE_F32 ? "tf32" : dtype_name(form->dtype));
    text_print(text, "#define STORED %s\n#define SUM %s\n", dtype_name(form->dtype),
               dtype_name(sum));
    const struct {
        const char *name;
        uint32_t value;
    } numbers[] = {{"STORED_BYTES", dtype_bytes(form->dtype)},
                   {"SUM_BYTES", dtype_bytes(sum)},
                   {"TILE_M", form->tile_m},
                   {"TILE_N", form->tile_n},
                   {"STAGES", form->stages},
                   {"a_ALONG_K", form->a_along_k},
                   {"b_ALONG_K", form->b_along_k},
                   {"READS_OUT", form->reads_out},
                   {"INPUTS", form->input_count},
                   {"VALUES", MOST_VALUES},
                   {"PASSES_AT_ONCE", passes_at_once(form)}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        text_print(text, "#let %s %" PRIu32 "\n", numbers[i].name, numbers[i].value);
    write_array("out", &form->out, text);
    for (int i = 0; i < form->input_count; i++) {
        char name[16];
        snprintf(name, sizeof name, "input%d", i);
        write_array(name, &form->inputs[i], text);
    }
}

millrace_status hopper_write(const hopper_form *form, const map_expression *e, text_buffer *ptx)
{
    text_buffer source = {0}, *text = &source;
    int result = 0;
    write_settings(form, text);
    text_put(text, "#macro expression\n");
    millrace_status status = expression_parse(e, write_step, text, &result);
    text_print(text, "mov.${SUM} %%value, %%v%d;\n#end\n%s%s", result, hopper_text,
               hopper_operations);
    if (source.failed)
        status = FAIL_HOST_MEMORY("a kernel's source");
    if (status == MILLRACE_OK)
        template_expand(source.data, ptx);
    free(source.data);
    return status;
}
