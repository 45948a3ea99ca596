/* Checks the capture folder that a batch is part of, as specs/reference/capture.md describes it. */
#ifndef CLI_CAPTURE_H
#define CLI_CAPTURE_H

#include "tools/cli/plan/plan.h"

/* Reads the manifest that `node` names, if any, and tells the user what the capture lacks. */
bool capture_check_manifest(plan *batch, const cJSON *node);

#endif
