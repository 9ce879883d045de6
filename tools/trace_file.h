// Puts a new file in place in two steps, so that a command that cannot go ahead leaves
// what was there before.
#ifndef TOOLS_TRACE_FILE_H
#define TOOLS_TRACE_FILE_H

#include "shared_options.h"

// Returns the temporary name of the new trace, which only its owner may read, or NULL. It will not
// take the place of `input`, if that is given.
char *trace_file_prepare(const struct output_options *output, const char *input);

// The same for a file with nothing in it.
char *trace_file_prepare_empty(const struct output_options *output, const char *input);

// Fills a draft from trace_file_prepare_empty.
bool trace_file_write_text(const char *draft, const char *text);

// $TMPDIR, or else /tmp.
const char *trace_file_temporary_folder(void);

// Both free `draft`.
bool trace_file_publish(char *draft, const struct output_options *output);
void trace_file_discard(char *draft);

#endif
