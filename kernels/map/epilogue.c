/* Checks an epilogue's inputs against the product's output, and works out how each is read. */
#include "kernels/map/epilogue.h"

#include "kernels/common/scalar.h"

#include <math.h>
#include <string.h>

static bool input_is_array(const millrace_map_input *input)
{
    return input->array.buffer.id != 0;
}

/* Tells whether an array names the output's own elements. It cannot say that it has the output's
 * gaps, so it is known by its start, its dtype and its size. */
static bool is_output(const millrace_array *array, const operand *out)
{
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < smaller(array->rank, MILLRACE_MAX_RANK); axis++)
        count *= array->shape[axis];
    return array->buffer.id == out->array.buffer.id && array->offset == out->array.offset &&
           array->dtype == out->array.dtype && count == out->count;
}

/* Returns the mask of an operand's batch axes that are longer than 1, from the innermost. */
static uint8_t batch_axes_of(const operand *o)
{
    uint8_t axes = 0;
    for (uint32_t back = 2; back < o->array.rank; back++)
        axes |= (extent_from_end(o, back) != 1) << (back - 2);
    return axes;
}

static void note_batch_extents(epilogue_form *form, const operand *out)
{
    form->batch_rank = (uint8_t)(out->array.rank - 2);
    for (uint32_t axis = 0; axis < form->batch_rank; axis++)
        form->batch_extents[axis] = (uint32_t)extent_from_end(out, axis + 2);
}

static millrace_status bind_array(bound_epilogue *e, const adapter_traits *traits,
                                  const millrace_map_input *input, const operand *in,
                                  const operand *out, struct epilogue_input_form *form)
{
    operand array;
    TRY(operand_init(&array, traits, input->name, input->array, NUMBER_DTYPES | ANY_SIZE));
    TRY(operand_check_result_dtype(&array, in));
    TRY(operand_check_broadcast(&array, out));
    bool in_place = is_output(&input->array, out);
    if (!in_place)
        TRY(operand_check_no_overlap(out, &array, out->span == out->count));
    form->kind = in_place ? EPILOGUE_OUTPUT : EPILOGUE_ARRAY;
    form->dtype = (uint8_t)array.array.dtype;
    form->batch_axes = batch_axes_of(&array);
    form->has_rows = extent_from_end(&array, 1) != 1;
    form->has_columns = extent_from_end(&array, 0) != 1;
    if (form->batch_axes && form->batch_axes != batch_axes_of(out))
        note_batch_extents(&e->form, out);
    uint64_t row_steps = in_place ? out->leading | out->stride : extent_from_end(out, 0);
    bool is_one_row = !form->has_rows && !form->batch_axes;
    form->aligned = form->has_columns && (array.first | (is_one_row ? 0 : row_steps)) % 4 == 0;
    form->arg = (uint8_t)e->arg_count++;
    e->arrays[form - e->form.inputs] = array;
    return MILLRACE_OK;
}

static millrace_status bind_input(bound_epilogue *e, const adapter_traits *traits,
                                  const millrace_map_input *input, const operand *in,
                                  const operand *out)
{
    uint32_t dtype = e->e.outputs[0].dtype;
    for (size_t i = 0; i < e->form.product_count; i++) {
        if (strcmp(input->name, e->e.inputs[i].name) == 0)
            return FAIL_INVALID("an input is named `%s`, which is the name of a product here",
                                input->name);
    }
    struct epilogue_input_form *form = &e->form.inputs[e->form.input_count++];
    uint8_t words = !input_is_array(input) && dtype == MILLRACE_F64 ? 2 : 1;
    form->word = e->form.word_count;
    e->form.word_count += words;
    if (e->form.word_count > EPILOGUE_MOST_WORDS)
        return FAIL_INVALID("there are more than %d inputs, with each f64 number counted twice; "
                            "give some of those as arrays of one element",
                            EPILOGUE_MOST_WORDS);
    if (input_is_array(input))
        return bind_array(e, traits, input, in, out, form);
    uint32_t bits[2];
    TRY(scalar_encode(input->name, input->value, dtype, bits));
    memcpy(&e->words[form->word], bits, words * sizeof *bits);
    form->dtype = (uint8_t)dtype;
    return MILLRACE_OK;
}

void epilogue_start_formula(formula *f, const char *expression, uint32_t dtype)
{
    f->text = expression;
    f->flags = FORMULA_NO_REDUCTIONS | FORMULA_NO_INDICES |
               (DTYPE_BIT(dtype) & INTEGER_DTYPES ? FORMULA_KEEPS_INTEGERS : 0);
    f->input_count = f->output_count = 1;
    f->inputs[0] = (formula_name){"product", dtype, .value = NAN};
    f->outputs[0] = (formula_name){"out", dtype, .value = NAN};
}

static millrace_status bind(bound_epilogue *e, const adapter_traits *traits,
                            const millrace_epilogue *given, const operand *in, const operand *out,
                            bool has_gate)
{
    formula *f = &e->e;
    e->given = given->inputs;
    uint32_t dtype = dtype_widened(in->array.dtype);
    TRY(formula_check_list("input", given->inputs, given->input_count, EPILOGUE_MOST_INPUTS));
    epilogue_start_formula(f, given->expression, dtype);
    if (has_gate)
        f->inputs[f->input_count++] = (formula_name){"gate", dtype, .value = NAN};
    e->form.product_count = (uint8_t)f->input_count;
    for (const millrace_map_input *input = given->inputs;
         f->input_count < e->form.product_count + given->input_count; input++)
        f->inputs[f->input_count++] =
            (formula_name){input->name, dtype, .value = input_is_array(input) ? NAN : input->value};
    TRY(formula_check_limits(f));
    for (size_t i = 0; i < given->input_count; i++)
        TRY(bind_input(e, traits, &given->inputs[i], in, out));
    if (!epilogue_fits(e, traits, EPILOGUE_FINISHING_ARGS))
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "it has %zu arrays, and this device's limit (max_storage_buffers) leaves room "
                    "for %u; apply a part of it afterwards, with map",
                    e->arg_count, traits->info.max_storage_buffers - EPILOGUE_FINISHING_ARGS);
    epilogue_rebind(e, out);
    /* This finds any mistake before the product queues its first launch. */
    return formula_summarize(f, &(formula_summary){0});
}

millrace_status epilogue_bind(bound_epilogue *e, const adapter_traits *traits,
                              const millrace_epilogue *given, const operand *in, const operand *out,
                              bool has_gate)
{
    e->e.text = NULL;
    e->form = (epilogue_form){0};
    e->arg_count = 0;
    if (!given->expression && given->input_count > 0)
        return FAIL_INVALID("the epilogue has inputs, but its `expression` is NULL");
    if (!given->expression)
        return MILLRACE_OK;
    millrace_status status = bind(e, traits, given, in, out, has_gate);
    return status == MILLRACE_OK ? status : FAIL(status, "epilogue: %s", millrace_last_error());
}

bool epilogue_needs_cutting(const bound_epilogue *e)
{
    for (size_t i = 0; i < e->form.input_count; i++) {
        if (e->form.inputs[i].kind == EPILOGUE_ARRAY && e->arrays[i].needs_cutting)
            return true;
    }
    return false;
}

void epilogue_rebind(bound_epilogue *e, const operand *out)
{
    for (size_t i = 0; i < e->form.input_count; i++) {
        const struct epilogue_input_form *input = &e->form.inputs[i];
        if (input->kind == EPILOGUE_NUMBER)
            continue;
        const operand *array = input->kind == EPILOGUE_OUTPUT ? out : &e->arrays[i];
        e->args[input->arg] = array->arg;
        e->words[input->word] = array->first;
    }
}
