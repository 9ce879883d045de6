#include "replaced_file.h"

#include "trace_file.h"

#include <sys/stat.h>

bool replaced_file_write(const char *path, const char *text, mode_t mode) {
    struct output_options output = {path, .force = true};
    char *draft = trace_file_prepare_empty(&output, NULL);
    if (!draft)
        return false;
    if (trace_file_write_text(draft, text) && chmod(draft, mode) == 0)
        return trace_file_publish(draft, &output);
    trace_file_discard(draft);
    return false;
}
