/* Implements the print and save steps. A host read waits for every stream's writes to its bytes, so
 * the stream that these steps name changes nothing. */
#include "tools/cli/base/standard_output.h"
#include "tools/cli/data/picture.h"
#include "tools/cli/plan/file_keys.h"
#include "tools/cli/steps/step.h"

#include <math.h>
#include <string.h>

typedef struct save {
    view source;
    const char *path;
    file_format format;
    output *file;   /* NULL for standard output */
    picture layout; /* of a PNG; else it has no width */
} save;

static bool compile_print(plan *batch, const cJSON *subject, step *compiled)
{
    return view_compile(batch, subject, compiled->details);
}

static void print_as_text(const char *name, const array *values, bool as_table)
{
    standard_output_lock(); /* --timeout may end the process between prints, but not within one */
    if (as_table) {
        csv_write(stdout, ',', values);
    } else {
        printf("%s =%c", name, values->shape.rank > 1 ? '\n' : ' ');
        array_print(values, false);
        putchar('\n');
    }
    standard_output_unlock();
}

/* Under --json the values go into the report, so that standard output stays JSON. */
static bool print_view(execution *run, const view *source, bool as_table)
{
    array values;
    if (!execution_read(run, source, &values))
        return false;
    progress_hide(&run->progress);
    if (!run->json)
        print_as_text(source->buffer->name, &values, as_table);
    bool delivered = (!run->json || report_add_print(run->json, source->buffer->name, &values)) &&
                     results_delivered();
    progress_resume(&run->progress);
    return delivered;
}

static bool run_print(execution *run, const step *compiled)
{
    return print_view(run, compiled->details, false);
}

static bool read_coloring(const cJSON *node, coloring *style)
{
    const cJSON *map = field_find(node, "colormap"), *range = field_find(node, "range");
    const char *name = NULL;
    if (!field_text(map, &name) || (name && !colormap_from_name(name, &style->map)))
        return blame(map);
    if (!range)
        return true;
    number low, high;
    if (!cJSON_IsArray(range) || cJSON_GetArraySize(range) != 2)
        return field_mismatch(range, "[low, high]");
    if (!field_number(range->child, &low) || !field_number(range->child->next, &high))
        return false;
    *style = (coloring){style->map, true, low.real, high.real};
    return (isfinite(low.real) && isfinite(high.real) && low.real != high.real) ||
           fail_at(range, "the range needs two different, finite numbers");
}

static bool lay_out_picture(save *work)
{
    const view *source = &work->source;
    if (work->format == FILE_PNG)
        return picture_lay_out(&(array){.dtype = source->dtype, .shape = source->shape},
                               &source->buffer->first.texel, &work->layout);
    return (!work->layout.style.map && !work->layout.style.has_range) ||
           fail("\"colormap\" and \"range\" are for a .png file");
}

static bool check_format_holds(file_format format, const view *source)
{
    if (!dtype_is_complex(source->dtype) || (format != FILE_PNG && !file_format_is_table(format)))
        return true;
    return fail(
        "\"%s\" is %s, and a %s holds no complex numbers; save it as .npy, or \"map\" it to "
        "its real, imag or abs",
        source->buffer->name, dtype_describe(source->dtype)->name,
        format == FILE_PNG ? "picture" : "table");
}

static bool declare_file(plan *batch, const cJSON *format, save *work)
{
    if (!file_keys_format(format, work->path, &work->format) ||
        !check_format_holds(work->format, &work->source) || !lay_out_picture(work))
        return false;
    work->file = outputs_declare(&batch->outputs, &batch->memory, work->path);
    return work->file;
}

static bool compile_save(plan *batch, const cJSON *subject, step *compiled)
{
    save *work = compiled->details;
    const cJSON *file = field_require(compiled->node, "file");
    return file && view_compile(batch, subject, &work->source) &&
           read_coloring(compiled->node, &work->layout.style) &&
           plan_path(batch, file, &work->path) &&
           (declare_file(batch, field_find(compiled->node, "format"), work) || blame(file));
}

static bool run_save(execution *run, const step *compiled)
{
    const save *work = compiled->details;
    if (!work->file)
        return print_view(run, &work->source, true);
    array values;
    return execution_read(run, &work->source, &values) &&
           (work->layout.width ? picture_write(work->file, &work->layout, &values)
                               : array_file_write(work->file, work->format, &values));
}

bool saves_compile_from_options(plan *batch)
{
    const option_values *given = &batch->options->given[OPTION_OUTPUT];
    step *steps = arena_array(&batch->memory, given->count, sizeof *steps);
    save *saves = arena_array(&batch->memory, given->count, sizeof *saves);
    if (!steps || !saves)
        return false;
    for (size_t i = 0; i < given->count; i++) {
        named_buffer *buffer;
        if (!buffers_parse_assignment(batch, "--output", given->values[i], &buffer, &saves[i].path))
            return false;
        saves[i].source = view_of_whole(buffer);
        steps[i] = (step){.kind = &save_step, .details = &saves[i]};
        if (!(strcmp(saves[i].path, "-") == 0 ? batch->options->given[OPTION_JSON].count ||
                                                    check_format_holds(FILE_CSV, &saves[i].source)
                                              : declare_file(batch, NULL, &saves[i]))) {
            failure_prepend("--output %s: ", given->values[i]);
            return false;
        }
        for (size_t earlier = 0; saves[i].file && earlier < i; earlier++)
            if (saves[earlier].file == saves[i].file && saves[i].file->temporary)
                return fail("--output names the file %s twice; keep one", saves[i].path);
    }
    batch->final_steps = (step_list){steps, given->count};
    batch->total_work += (double)given->count;
    return true;
}

const step_kind print_step = {KEYS("print", "stream"), sizeof(view), compile_print, run_print,
                              STEP_ON_HOST};
const step_kind save_step = {KEYS("save", "file", "format", "colormap", "range", "stream"),
                             sizeof(save), compile_save, run_save, STEP_ON_HOST};
