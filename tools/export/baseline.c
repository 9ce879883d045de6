#include "formats.h"

#include "compare/profile.h"
#include "trace_file.h"

#include <stdlib.h>

bool export_baseline(const struct export_request *request, const char *draft) {
    char *profile = profile_of_trace(request->trace);
    bool ok = profile && trace_file_write_text(draft, profile);
    free(profile);
    return ok;
}
