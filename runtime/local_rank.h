/* Which of a machine's processes this is, as the program that started them says. */
#ifndef RUNTIME_LOCAL_RANK_H
#define RUNTIME_LOCAL_RANK_H

#include "millrace.h"

/* Reads "rank:N" or "local-rank". Returns NOT_READY if `selector` is neither; NO_DEVICE for a rank
 * that is not a number. */
millrace_status local_rank_parse(const char *selector, uint32_t *rank);

#endif
