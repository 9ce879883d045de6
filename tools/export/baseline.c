#include "baseline.h"

#include "compare/profile.h"
#include "trace_file.h"

#include <stdlib.h>

bool export_baseline(sqlite3 *trace, const char *path) {
    char *profile = profile_of_trace(trace);
    bool ok = profile && trace_file_write_text(path, profile);
    free(profile);
    return ok;
}
