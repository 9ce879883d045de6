#include "export/formats.h"
#include "failure.h"

bool export_html(const struct export_request *request, const char *draft) {
    return fail("cannot write %s to %s yet", request->trace_path, draft);
}
