/* Checks the manifest of a capture folder, and warns of what the capture lacks. A capture with gaps
 * still runs, since that of a program that crashed is the most wanted. Keys that a later release
 * adds to the manifest are passed over. */
#include "tools/cli/plan/capture.h"

#include "tools/cli/base/warnings.h"

#include <inttypes.h>
#include <string.h>

enum {
    NEWEST_VERSION = 1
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
