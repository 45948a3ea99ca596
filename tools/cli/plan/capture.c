/* Checks the manifest of a capture folder, warns of what the capture lacks, and migrates what an
 * earlier release wrote. A capture with gaps still runs, since that of a program that crashed is
 * the most wanted. Keys that a later release adds to the manifest are passed over. */
#include "tools/cli/plan/capture.h"

#include "tools/cli/base/warnings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    NEWEST_VERSION = 1,
    HEADER_WORDS = 5,
    SPEC_ID_START = 4 << 16 | 71, /* an OpDecorate of four words */
    SPEC_ID = 1
};

/* The text has a program's labels in it, which must not command a terminal. */
static const char *printable(const cJSON *node)
{
    for (char *at = node->valuestring; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    return node->valuestring;
}

static bool check_manifest(const cJSON *root)
{
    const char *format = cJSON_GetStringValue(field_find(root, "format"));
    if (!format || strcmp(format, "millrace-capture") != 0)
        return fail_at(root, "this is not the manifest of a capture");
    const cJSON *version_node = field_require(root, "version");
    uint64_t version = 0;
    if (!version_node || !field_count(version_node, &version))
        return blame(root);
    if (version == 0 || version > NEWEST_VERSION)
        return fail_at(version_node,
                       "this capture is of version %" PRIu64
                       ", but this millrace replays version %d; use a newer millrace",
                       version, NEWEST_VERSION);

    const cJSON *stopped = field_find(root, "stopped"), *gaps = field_find(root, "not_captured");
    bool complete = false;
    if (!field_flag(field_find(root, "complete"), &complete) || !field_list(gaps))
        return false;
    if (!complete)
        warn_user("this capture is not complete, and ends early: %s",
                  cJSON_IsString(stopped) ? printable(stopped)
                                          : "its program crashed, was killed or is still running");
    FOR_EACH_CHILD (gap, gaps) {
        if (!cJSON_IsString(gap))
            return field_mismatch(gap, "a sentence");
        warn_user("not captured: %s", printable(gap));
    }
    return true;
}

bool capture_check_manifest(plan *batch, const cJSON *node)
{
    const char *path = NULL;
    document manifest;
    if (!node)
        return true;
    if (!plan_path(batch, node, &path))
        return false;
    batch->is_capture = true;
    bool done = document_load(&manifest, path) && check_manifest(manifest.root);
    if (!done)
        document_locate_failure(&manifest);
    document_free(&manifest);
    return done;
}

static bool is_listed(const cJSON *constants, uint32_t id)
{
    char key[16];
    snprintf(key, sizeof key, "%" PRIu32, id);
    return field_find(constants, key) != NULL;
}

/* A capture lists by id every constant that its release knew. For a constant whose default is made
 * of others, the GLSL compiler emits ids that release 1.0 ignored, and that would now be refused.
 * Removing the ids that are not listed leaves the kernel as it was captured. */
void capture_migrate_kernel(const cJSON *constants, millrace_kernel_desc *desc)
{
    if (!desc->spirv || !cJSON_IsObject(constants))
        return;
    FOR_EACH_CHILD (member, constants) {
        if (!field_is_remark(member) && !isdigit((unsigned char)*member->string))
            return; /* Someone has edited the list. */
    }
    uint32_t *words = (uint32_t *)desc->spirv;
    size_t count = desc->spirv_size / sizeof *words, kept = HEADER_WORDS;
    for (size_t at = HEADER_WORDS, length; at < count; at += length) {
        length = words[at] >> 16;
        if (length == 0 || length > count - at)
            length = count - at; /* The validator will report the damage. */
        else if (words[at] == SPEC_ID_START && words[at + 2] == SPEC_ID &&
                 !is_listed(constants, words[at + 3]))
            continue;
        memmove(words + kept, words + at, length * sizeof *words);
        kept += length;
    }
    desc->spirv_size = kept * sizeof *words;
}
