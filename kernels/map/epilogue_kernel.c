/* Compiles a built-in kernel together with an epilogue, and launches it.
 *
 * The source is a few macros, the kernel's embedded text, and then the functions that epilogue.glsl
 * declares there. */
#include "kernels/map/epilogue.h"
#include "kernels/map/values.h"

#include <string.h>

enum {
    MOST_OWN_ARGS = 16,
    PUSH_BYTES = 128 /* what every device has */
};

typedef struct launch_with_epilogue {
    const launch *l;
    const bound_epilogue *e;
} launch_with_epilogue;

typedef struct kernel_form {
    const uint32_t *variant; /* the SPIR-V that the kernel would be without an epilogue */
    uint32_t subgroup_size;
    uint32_t constants[CALL_MOST_CONSTANTS];
    epilogue_form epilogue;
} kernel_form;

_Static_assert(sizeof(kernel_form) == sizeof(uint32_t *) + sizeof(epilogue_form) +
                                          (1 + CALL_MOST_CONSTANTS) * sizeof(uint32_t),
               "a key must have no padding");

/* Writes the number of the array's matrix that serves matrix `matrix` of the output. */
static void write_matrix(const epilogue_form *form, uint32_t axes, text_buffer *glsl)
{
    text_put(glsl, axes && !form->batch_rank ? "(matrix" : "(0u");
    for (uint32_t axis = 0, out_step = 1, step = 1; axis < form->batch_rank; axis++) {
        if (axes >> axis & 1) {
            text_print(glsl, " + matrix / %uu %% %uu * %uu", out_step, form->batch_extents[axis],
                       step);
            step *= form->batch_extents[axis];
        }
        out_step *= form->batch_extents[axis];
    }
    text_put(glsl, ")");
}

/* Writes the index in its binding of the array's element for (matrix, row, column). */
static void write_index(const epilogue_form *form, const struct epilogue_input_form *input,
                        text_buffer *glsl)
{
    text_print(glsl, "epilogue_words[%d] + ", input->word);
    if (input->kind == EPILOGUE_OUTPUT) {
        text_put(glsl, "matrix * EPILOGUE_STRIDE + row * EPILOGUE_LEADING + column");
        return;
    }
    text_put(glsl, "(");
    write_matrix(form, input->batch_axes, glsl);
    text_put(glsl, input->has_rows ? " * EPILOGUE_ROWS + row)" : ")");
    text_put(glsl, input->has_columns ? " * EPILOGUE_COLUMNS + column" : "");
}

/* Writes epilogue_read(), or with `four`, epilogue_read4(). */
static void write_reader(const bound_epilogue *e, bool four, text_buffer *glsl)
{
    const char *suffix = four ? "4" : "";
    text_print(glsl,
               "epilogue_values%s epilogue_read%s(uint matrix, uint row, uint column) {\n"
               "epilogue_values%s values;\nuint at;\n",
               suffix, suffix, suffix);
    for (int i = 0; i < e->form.product_count; i++)
        text_print(glsl, "values.of[%d] = NUMBER%s(0);\n", i, suffix);
    for (int i = 0; i < e->form.input_count; i++) {
        const struct epilogue_input_form *input = &e->form.inputs[i];
        int value = e->form.product_count + i;
        if (input->kind == EPILOGUE_NUMBER) {
            text_print(
                glsl,
                "values.of[%d] = NUMBER%s(%s_of(uvec2(epilogue_words[%d], epilogue_words[%d])));\n",
                value, suffix, dtype_name(input->dtype), input->word,
                input->word + (input->dtype == MILLRACE_F64));
            continue;
        }
        const char *reading = !four || !input->has_columns ? "ONE"
                              : input->aligned             ? "VEC4"
                                                           : "FOUR";
        text_put(glsl, "at = ");
        write_index(&e->form, input, glsl);
        text_print(glsl, ";\nvalues.of[%d] = NUMBER%s(EPILOGUE_%s(epilogue%d_, at, %s));\n", value,
                   suffix, reading, i, input->dtype == e->e.outputs[0].dtype ? "keep" : "decode");
    }
    text_put(glsl, "return values;\n}\n");
}

static void write_compute(const compiled_formula *compiled, text_buffer *glsl)
{
    bool needed[FORMULA_MOST_VALUES] = {false};
    needed[compiled->outputs[0]] = true;
    formula_mark_needed(compiled, false, needed);
    text_put(glsl, "NUMBER epilogue_compute(epilogue_values values) {\n");
    for (uint32_t i = 0; i < compiled->f->input_count; i++)
        text_print(glsl, "NUMBER input%u = values.of[%u];\n", i, i);
    values_write(compiled, needed, glsl);
    text_put(glsl, "return ");
    values_write_as(compiled, compiled->outputs[0], compiled->f->outputs[0].dtype, glsl);
    text_put(glsl, ";\n}\n");
}

static millrace_status write_kernel(const call *c, const void *context, text_buffer *glsl)
{
    const launch_with_epilogue *both = context;
    const launch *l = both->l;
    const bound_epilogue *e = both->e;
    text_print(glsl, "#version 450\n#define DTYPE_%s\n#define %s\n", dtype_name(l->dtype),
               l->option ? l->shader->option_macro : "WITHOUT_OPTION");
    text_print(glsl, "#define EPILOGUE_VALUE_COUNT %u\n#define EPILOGUE_WORD_COUNT %d\n",
               e->e.input_count, e->form.word_count);
    text_put(glsl, l->shader->source);
    compiled_formula compiled;
    TRY(formula_compile(&e->e, &compiled));
    values_write_functions(&compiled, c->traits, glsl);
    for (int i = 0; i < e->form.input_count; i++) {
        const struct epilogue_input_form *input = &e->form.inputs[i];
        if (input->kind != EPILOGUE_NUMBER)
            text_print(
                glsl, "EPILOGUE_INPUT(%zu, epilogue%d_, %s);\n", l->arg_count + input->arg, i,
                input->dtype == e->e.outputs[0].dtype ? "NUMBER, NUMBER4" : "STORED, STORED4");
    }
    write_reader(e, false, glsl);
    write_reader(e, true, glsl);
    write_compute(&compiled, glsl);
    return MILLRACE_OK;
}

static millrace_status make_kernel(const call *c, const void *context, kernel_key key,
                                   const char *glsl, millrace_kernel *kernel)
{
    const launch_with_epilogue *both = context;
    millrace_kernel_desc desc = {sizeof desc, .glsl = glsl, .flags = MILLRACE_KERNEL_EVICTABLE};
    return call_make_kernel(c, both->l, key, desc, kernel);
}

static const kernel_generator epilogue_generator = {write_kernel, make_kernel};

millrace_status epilogue_launch(const call *c, const launch *l, const bound_epilogue *e)
{
    if (!epilogue_exists(e))
        return call_launch(c, l);
    size_t word_bytes = e->form.word_count * sizeof(uint32_t);
    INVARIANT(l->shader->source && l->arg_count <= MOST_OWN_ARGS &&
              l->push_size + word_bytes <= PUSH_BYTES);
    millrace_arg args[MOST_OWN_ARGS + EPILOGUE_MOST_INPUTS];
    memcpy(args, l->args, l->arg_count * sizeof *args);
    memcpy(args + l->arg_count, e->args, e->arg_count * sizeof *args);
    char push[PUSH_BYTES];
    memcpy(push, l->push, l->push_size);
    memcpy((char *)push + l->push_size, e->words, word_bytes);

    kernel_form form = {l->shader->variants[l->option][l->dtype].words, l->subgroup_size,
                        .epilogue = e->form};
    memcpy(form.constants, l->constants, sizeof form.constants);
    generated_kernel kernel = {&epilogue_generator, &(launch_with_epilogue){l, e}, &e->e, &form,
                               sizeof form};
    return generated_launch(c, &kernel, call_grid(c, l->workgroups), args,
                            l->arg_count + e->arg_count, push, l->push_size + word_bytes);
}
