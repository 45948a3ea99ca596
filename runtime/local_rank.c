/* Reads a process's rank from an adapter selector, or from the environment that a job launcher
 * set. */
#include "runtime/local_rank.h"

#include "runtime/base/environment.h"
#include "runtime/base/status.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define RANK_PREFIX "rank:"

enum {
    MOST_DIGITS = 9 /* a number of nine digits always fits in 32 bits */
};

/* Job launchers nest, and a process inherits the outer one's variables: torchrun runs under mpirun,
 * and both run under a scheduler. So the innermost launcher comes first. */
static const char *const variables[] = {
    "LOCAL_RANK",                 /* torchrun */
    "OMPI_COMM_WORLD_LOCAL_RANK", /* Open MPI */
    "MV2_COMM_WORLD_LOCAL_RANK",  /* MVAPICH */
    "MPI_LOCALRANKID",            /* MPICH and Intel MPI */
    "PALS_LOCAL_RANKID",          /* HPE's mpiexec */
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
};

static millrace_status read_number(const char *source, const char *text, uint32_t *rank)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS || text[digits] != '\0')
        return FAIL(MILLRACE_ERROR_NO_DEVICE,
                    "%s gives the rank \"%.200s\"; a rank is a whole number of up to %d digits",
                    source, text, MOST_DIGITS);
    *rank = (uint32_t)strtoul(text, NULL, 10);
    return MILLRACE_OK;
}

static bool has_rank_prefix(const char *selector)
{
    return strncasecmp(selector, RANK_PREFIX, strlen(RANK_PREFIX)) == 0;
}

bool local_rank_is_selector(const char *selector)
{
    return has_rank_prefix(selector) || strcasecmp(selector, "local-rank") == 0;
}

millrace_status local_rank_parse(const char *selector, uint32_t *rank)
{
    if (has_rank_prefix(selector))
        return read_number("the choice of adapter", selector + strlen(RANK_PREFIX), rank);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const environment_value value = environment_get(variables[i]);
        if (*value.text)
            return read_number(variables[i], value.text, rank);
    }
    *rank = 0;
    return MILLRACE_OK;
}
