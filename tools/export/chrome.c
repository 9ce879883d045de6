#include "failure.h"
#include "formats.h"

bool export_chrome(const struct export_request *request, const char *draft) {
    return fail("cannot write %s to %s yet", request->trace_path, draft);
}
