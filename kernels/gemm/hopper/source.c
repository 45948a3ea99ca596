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

/* Returns the number of a value's register. No register is left for the inputs that it lacks. */
static uint32_t register_of(const compiled_formula *compiled, uint32_t which)
{
    return which < FORMULA_MOST_INPUTS ? which
                                       : which - FORMULA_MOST_INPUTS + compiled->f->input_count;
}

/* The PTX computes in f32 alone, and holds a bool as 0 or 1 in that. */
static bool can_write_value(const compiled_formula *compiled, uint32_t which)
{
    const uint32_t dtypes = DTYPE_BIT(MILLRACE_F32) | DTYPE_BIT(MILLRACE_BOOL);
    const value *v = &compiled->values[which];
    if (register_of(compiled, which) >= MOST_VALUES || !(dtypes & DTYPE_BIT(v->dtype)))
        return false;
    if (v->source != FROM_OPERATION)
        return true;
    char macro[32];
    snprintf(macro, sizeof macro, "op_%s", v->operation->name);
    return dtypes & DTYPE_BIT(v->computed_in) && template_has_macro(hopper_operations, macro);
}

millrace_status hopper_can_write(const formula *e, bool *can)
{
    compiled_formula compiled;
    TRY(formula_compile(e, &compiled));
    *can = true;
    for (uint32_t i = 0; *can && i < compiled.value_count; i++)
        *can = !compiled.values[i].is_used || can_write_value(&compiled, i);
    return MILLRACE_OK;
}

static millrace_status write_expression(const formula *e, text_buffer *text)
{
    compiled_formula compiled;
    TRY(formula_compile(e, &compiled));
    for (uint32_t i = FORMULA_MOST_INPUTS; i < compiled.value_count; i++) {
        const value *v = &compiled.values[i];
        uint32_t bits[2];
        if (v->is_used && v->source == FROM_LITERAL) {
            TRY(formula_encode_literal(v, bits));
            text_print(text, "mov.f32 %%v%u, 0f%08" PRIx32 ";\n", register_of(&compiled, i),
                       bits[0]);
        } else if (v->is_used) {
            text_print(text, "#use op_%s %%v%u", v->operation->name, register_of(&compiled, i));
            for (uint32_t nth = 0; nth < v->operation->arity; nth++)
                text_print(text, " %%v%u", register_of(&compiled, v->arguments[nth]));
            text_put(text, "\n");
        }
    }
    text_print(text, "mov.${SUM} %%value, %%v%u;\n", register_of(&compiled, compiled.outputs[0]));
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

millrace_status hopper_write(const hopper_form *form, const formula *e, text_buffer *ptx)
{
    text_buffer source = {0}, *text = &source;
    write_settings(form, text);
    text_put(text, "#macro expression\n");
    millrace_status status = write_expression(e, text);
    text_print(text, "#end\n%s%s", hopper_text, hopper_operations);
    if (source.failed)
        status = FAIL_HOST_MEMORY("a kernel's source");
    if (status == MILLRACE_OK)
        template_expand(source.data, ptx);
    free(source.data);
    return status;
}
