#include "baseline.h"

#include "compare/profile.h"
#include "failure.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool export_baseline(sqlite3 *trace, const char *path) {
    char *profile = profile_of_trace(trace);
    if (!profile)
        return false;
    FILE *file = fopen(path, "we");
    bool is_written = file && fputs(profile, file) >= 0;
    bool ok = (file && fclose(file) == 0 && is_written) ||
              fail("cannot write to %s: %s", path, strerror(errno));
    free(profile);
    return ok;
}
