// Writes a trace as a baseline file.
#ifndef EXPORT_BASELINE_H
#define EXPORT_BASELINE_H

#include <sqlite3.h>
#include <stdbool.h>

// Into an empty file.
bool export_baseline(sqlite3 *trace, const char *path);

#endif
