#include "replaced_file.h"

#include "cli/output_file.h"

#include <sys/stat.h>

bool replaced_file_write(const char *path, const char *text, mode_t mode) {
    struct output_options output = {path, .force = true};
    char *draft = output_file_prepare(&output, NULL);
    if (!draft)
        return false;
    if (output_file_write_text(draft, text) && chmod(draft, mode) == 0)
        return output_file_publish(draft, &output);
    output_file_discard(draft);
    return false;
}
