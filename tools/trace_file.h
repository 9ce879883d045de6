// Puts a new, empty trace in place in two steps, so that a command that cannot go ahead leaves
// what was there before.
#ifndef TOOLS_TRACE_FILE_H
#define TOOLS_TRACE_FILE_H

#include "shared_options.h"

// Returns the temporary name of the new trace, which only its owner may read, or NULL.
char *trace_file_prepare(const struct output_options *output);

// Both free `draft`.
bool trace_file_publish(char *draft, const struct output_options *output);
void trace_file_discard(char *draft);

#endif
