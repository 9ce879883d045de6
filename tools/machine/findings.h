// What `doctor` has found, one row for each check.
#ifndef MACHINE_FINDINGS_H
#define MACHINE_FINDINGS_H

#include "cli/render.h"
#include "gputap/basics.h"

enum finding_status { FINDING_OK, FINDING_FAIL, FINDING_SKIPPED };

// `mend` says what to do about it, or is NULL. Returns whether the status is FINDING_OK.
PRINTF_LIKE(4, 5)
bool findings_add(enum finding_status status, const char *check, const char *mend,
                  const char *format, ...);

// Once, at the end.
bool findings_print(enum format format, bool *has_failure);

#endif
