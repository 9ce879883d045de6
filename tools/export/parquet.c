#include "failure.h"
#include "formats.h"

bool export_parquet(const struct export_request *request) {
    return fail("cannot write %s yet", request->trace_path);
}
