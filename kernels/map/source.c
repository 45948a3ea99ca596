/* Puts together the GLSL of a formula's kernel, which is compiled at run time. Most of it is fixed
 * text from .glsl files. What is generated is what main.glsl lists at its start. Variable N of the
 * form has the name xN there. */
#include "kernels/map/source.h"

#include "kernels/map/values.h"

#include <string.h>

/* The build turns each .glsl file into a string. */
/* clang-format off */
static const char prelude_text[] =
#include "kernels/common/numbers.glsl.inc"
#include "kernels/common/workgroup.glsl.inc"
#include "kernels/common/tally.glsl.inc"
    ;
static const char access_text[] =
#include "kernels/map/access.glsl.inc"
    ;
static const char main_text[] =
#include "kernels/map/main.glsl.inc"
    ;
/* clang-format on */

typedef struct writer {
    const form *form;
    const compiled_formula *compiled;
    const formula *f;
    text_buffer *glsl;
} writer;

static bool is_view(const writer *w, uint32_t variable)
{
    return w->form->variables[variable].binding != NO_BINDING;
}

static uint32_t dtype_of(const writer *w, uint32_t view)
{
    uint32_t outputs = w->f->output_count;
    return view < outputs ? w->f->outputs[view].dtype : w->f->inputs[view - outputs].dtype;
}

/* Returns the dtype whose bits a thread holds for a view's element, as access.glsl has it. */
static const char *held_dtype_name(const writer *w, uint32_t view)
{
    return dtype_name(dtype_of(w, view) == MILLRACE_F16 ? MILLRACE_F32 : dtype_of(w, view));
}

static bool is_reduced(const writer *w, uint32_t output)
{
    return w->form->reduced_outputs >> output & 1;
}

static void write_settings(const writer *w, const adapter_traits *traits)
{
    const form *f = w->form;
#define SETTING(name) \
    {                 \
#name, name   \
    }
    const struct {
        const char *name;
        uint32_t value;
    } settings[] = {SETTING(RUNS_WORD),
                    SETTING(SKEW_WORD),
                    SETTING(RESULTS_WORD),
                    SETTING(PARTS_WORD),
                    SETTING(PART_RUNS_WORD),
                    SETTING(EARLIER_PARTS_WORD),
                    SETTING(ALL_PARTS_WORD),
                    SETTING(TALLY_WORD),
                    {"EXTENTS_WORD", form_extents_word(f)},
                    {"WORD_COUNT", f->word_count},
                    {"RANK", f->rank},
                    {"INNER_RANK", f->inner_rank},
                    {"WIDTH", f->width},
                    {"TILE_RUNS", f->is_tiled ? TILE_RUNS : 1},
                    {"TILE_ROWS", f->is_tiled ? TILE_ROWS : 1}};
    text_put(w->glsl, "#version 450\n");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        text_print(w->glsl, "#define %s %u\n", settings[i].name, settings[i].value);
    if (f->reduced_outputs)
        text_put(w->glsl, "#define REDUCES\n");
    bool works_in_place = false;
    for (uint32_t i = w->f->output_count; i < f->variable_count; i++)
        works_in_place |= f->variables[i].binding < w->f->output_count;
    if (works_in_place)
        text_put(w->glsl, "#define WORKS_IN_PLACE\n");
    if (f->words_binding != NO_BINDING)
        text_print(w->glsl, "#define WORDS_BINDING %d\n", f->words_binding);
    if (f->tally_binding != NO_BINDING)
        text_print(w->glsl, "#define TALLY_BINDING %d\n", f->tally_binding);
    bool rounds_to_f16 = false;
    for (uint32_t i = 0; i < w->f->output_count; i++)
        rounds_to_f16 |= w->f->outputs[i].dtype == MILLRACE_F16;
    if (rounds_to_f16 && traits->has_native_f16)
        text_put(w->glsl, "#define NATIVE_F16\n");
}

/* Returns the variable whose array holds a view. An input that an output replaces is read from that
 * output's array. With an array of its own, a compiler could delay the load past the store. */
static uint32_t array_of(const writer *w, uint32_t view)
{
    uint32_t output = w->form->variables[view].binding;
    bool is_replaced = output < w->f->output_count &&
                       dtype_bytes(dtype_of(w, output)) == dtype_bytes(dtype_of(w, view));
    return is_replaced ? output : view;
}

static void write_bindings(const writer *w)
{
    uint32_t read = 0; /* a mask of the arrays */
    for (uint32_t i = w->f->output_count; i < w->form->variable_count; i++)
        read |= is_view(w, i) ? 1U << array_of(w, i) : 0;
    for (uint32_t i = 0; i < w->form->variable_count; i++) {
        const char *access = i >= w->f->output_count ? "readonly"
                             : read >> i & 1         ? ""
                                                     : "writeonly";
        if (is_view(w, i) && array_of(w, i) == i)
            text_print(w->glsl, "BIND_%u(%d, %s, x%u);\n", dtype_bytes(dtype_of(w, i)),
                       w->form->variables[i].binding, access, i);
    }
    text_put(w->glsl, "struct held {\n");
    for (uint32_t i = 0; i < w->form->variable_count; i++) {
        if (is_view(w, i))
            text_print(w->glsl, "uvec4 x%u;\n", i);
    }
    text_put(w->glsl, "};\n");
}

/* Writes the sum of a variable's strides, which start at `word`, times the indices of the place. */
static void write_steps(const writer *w, const struct variable_form *v, uint32_t word)
{
    for (uint32_t axis = 0; axis < w->form->rank; axis++) {
        if (!(v->axes >> axis & 1))
            continue;
        text_print(w->glsl, " + p.at[%u]", axis);
        if (axis > 0 || v->access != ACCESS_VECTOR)
            text_print(w->glsl, " * words[%u]", word);
        word++;
    }
}

static void write_access(const writer *w, const char *verb, uint32_t view)
{
    static const char *const accesses[] = {"ONE", "FOUR", "VECTOR"};
    const struct variable_form *v = &w->form->variables[view];
    text_print(w->glsl, "%s_%s(h.x%u, x%u, ", verb, accesses[v->access], view, array_of(w, view));
    if (dtype_of(w, view) == MILLRACE_F16)
        text_put(w->glsl, "f16");
    else
        text_print(w->glsl, "%u", dtype_bytes(dtype_of(w, view)));
    text_print(w->glsl, ", words[%d]", v->first_word);
    write_steps(w, v, v->first_word + 1);
    text_print(w->glsl, ", words[%d]);\n", v->first_word + 1);
}

/* Writes the loads of the inputs in a mask. */
static void write_loads(const writer *w, uint32_t inputs)
{
    for (uint32_t i = w->f->output_count; i < w->form->variable_count; i++, inputs >>= 1) {
        if (is_view(w, i) && inputs & 1)
            write_access(w, "LOAD", i);
    }
}

static void write_stores(const writer *w, bool reduced)
{
    for (uint32_t i = 0; i < w->f->output_count; i++) {
        if (is_reduced(w, i) == reduced)
            write_access(w, "STORE", i);
    }
}

static void write_number(const writer *w, uint32_t input, uint32_t word)
{
    for (uint32_t dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (!(w->compiled->summary.number_dtypes[input] & DTYPE_BIT(dtype)))
            continue;
        text_print(w->glsl, "%s number%u_%s = %s_of(uvec2(words[%u], words[%u]));\n",
                   values_type(dtype), input, dtype_name(dtype), dtype_name(dtype), word, word + 1);
        word += 2;
    }
}

static void write_index(const writer *w, uint32_t input, const struct variable_form *v)
{
    uint32_t dtype = w->compiled->values[input].dtype;
    text_print(w->glsl, "%s input%u = %s_of(uvec2(words[%d], words[%d])) + %s(0u",
               values_type(dtype), input, dtype_name(dtype), v->first_word, v->first_word + 1,
               values_type(dtype));
    write_steps(w, v, v->first_word + 2);
    if (v->axes & 1)
        text_print(w->glsl, " + lane * words[%d]", v->first_word + 2);
    text_put(w->glsl, ");\n");
}

/* Declares the inputs of one lane, as values_write needs them. */
static void write_inputs(const writer *w, const bool *needed)
{
    for (uint32_t input = 0; w->f->output_count + input < w->form->variable_count; input++) {
        uint32_t variable = w->f->output_count + input;
        const struct variable_form *v = &w->form->variables[variable];
        if (input < w->f->input_count && w->f->inputs[input].is_number)
            write_number(w, input, v->first_word);
        else if (needed[input] && !is_view(w, variable))
            write_index(w, input, v);
        else if (needed[input])
            text_print(w->glsl, "%s input%u = %s_of(uvec4(h.x%u%s));\n",
                       values_type(dtype_of(w, variable)), input, held_dtype_name(w, variable),
                       variable, v->access == ACCESS_ONE ? "" : "[lane]");
    }
}

static const value *reduction_of(const writer *w, uint32_t nth)
{
    return &w->compiled->values[w->compiled->reductions[nth]];
}

/* Writes the values of the outputs that are reduced, or of the others and of the reductions' terms,
 * and puts the outputs' bits in `h`. */
static void write_computation(const writer *w, bool reduced)
{
    const compiled_formula *compiled = w->compiled;
    bool needed[FORMULA_MOST_VALUES] = {false};
    for (uint32_t i = 0; i < w->f->output_count; i++)
        needed[compiled->outputs[i]] |= is_reduced(w, i) == reduced;
    for (uint32_t nth = 0; !reduced && nth < compiled->summary.reduction_count; nth++)
        needed[reduction_of(w, nth)->arguments[0]] = true;
    formula_mark_needed(compiled, false, needed);
    write_inputs(w, needed);
    values_write(compiled, needed, w->glsl);
    for (uint32_t i = 0; i < w->f->output_count; i++) {
        if (is_reduced(w, i) != reduced)
            continue;
        bool is_one = w->form->variables[i].access == ACCESS_ONE;
        text_print(w->glsl, "h.x%u%s = %s_bits(", i, is_one ? "" : "[lane]", held_dtype_name(w, i));
        values_write_as(compiled, compiled->outputs[i], dtype_of(w, i), w->glsl);
        text_print(w->glsl, ")%s;\n", is_one ? "" : ".x");
    }
}

/* Writes the reduction of no elements. */
static void write_identity(const value *reduction, text_buffer *glsl)
{
    const char *name = reduction->operation->name, *type = values_type(reduction->dtype);
    bool is_min = strcmp(name, "min") == 0;
    int identity = strcmp(name, "product") == 0 || strcmp(name, "all") == 0;
    if (is_min || strcmp(name, "max") == 0)
        text_print(glsl, "%s_range[%d]", dtype_name(dtype_widened(reduction->dtype)), is_min);
    else
        text_print(glsl, "%s(%d%s)", type, identity,
                   DTYPE_BIT(reduction->dtype) & COMPLEX_DTYPES ? ", 0" : "");
}

static void write_totals(const writer *w)
{
    text_buffer *glsl = w->glsl;
    uint32_t count = w->compiled->summary.reduction_count;
    /* A struct cannot be empty. */
    text_put(glsl, count ? "struct totals {\n" : "struct totals {\nuint none;\n");
    for (uint32_t nth = 0; nth < count; nth++)
        text_print(glsl, "%s of%u;\n", values_type(reduction_of(w, nth)->dtype), nth);
    text_print(glsl, "};\ntotals no_totals() {\nreturn totals(%s", count ? "" : "0u");
    for (uint32_t nth = 0; nth < count; nth++) {
        text_put(glsl, nth ? ", " : "");
        write_identity(reduction_of(w, nth), glsl);
    }
    text_put(glsl, ");\n}\ntotals combine(totals a, totals b) {\n");
    for (uint32_t nth = 0; nth < count; nth++) {
        const value *reduction = reduction_of(w, nth);
        text_print(glsl, "a.of%u = ", nth);
        values_write_function(operation_named(reduction->operation->combines), reduction->dtype,
                              glsl);
        text_print(glsl, "(a.of%u, b.of%u);\n", nth, nth);
    }
    text_put(glsl, "return a;\n}\n");
}

static void write_run_functions(const writer *w)
{
    text_buffer *glsl = w->glsl;
    text_put(glsl, "void load(inout held h, place p, bool whole) {\n");
    write_loads(w, UINT32_MAX);
    text_put(glsl, "}\nvoid store(held h, place p, bool whole) {\n");
    write_stores(w, false);
    text_put(glsl, "}\ntotals compute(inout held h, place p, uint lane) {\n");
    write_computation(w, false);
    text_put(glsl, "totals terms = no_totals();\n");
    for (uint32_t nth = 0; nth < w->compiled->summary.reduction_count; nth++) {
        const value *reduction = reduction_of(w, nth);
        text_print(glsl, "terms.of%u = ", nth);
        values_write_as(w->compiled, reduction->arguments[0], reduction->dtype, glsl);
        text_put(glsl, ";\n");
    }
    text_put(glsl, "return terms;\n}\n");
}

static void write_finish(const writer *w)
{
    const formula_summary *summary = &w->compiled->summary;
    uint32_t inputs = 0;
    for (uint32_t i = 0; i < w->f->output_count; i++)
        inputs |= is_reduced(w, i) ? summary->outputs[i].inputs : 0;
    text_put(w->glsl,
             "void finish(place p, totals t) {\nheld h;\nbool whole = true;\nuint lane = 0;\n");
    write_loads(w, inputs);
    for (uint32_t nth = 0; nth < summary->reduction_count; nth++)
        text_print(w->glsl, "%s reduced%u = t.of%u;\n", values_type(reduction_of(w, nth)->dtype),
                   nth, nth);
    write_computation(w, true);
    write_stores(w, true);
    text_put(w->glsl, "}\n");
}

void source_write(const form *shape, const compiled_formula *compiled, const adapter_traits *traits,
                  text_buffer *glsl)
{
    writer w = {shape, compiled, compiled->f, glsl};
    write_settings(&w, traits);
    text_put(glsl, prelude_text);
    values_write_functions(compiled, traits, glsl);
    text_put(glsl, access_text);
    write_bindings(&w);
    write_totals(&w);
    write_run_functions(&w);
    write_finish(&w);
    text_put(glsl, main_text);
}
