// Writes a trace as a SQLite export of Nsight Systems.
#ifndef EXPORT_NSYS_H
#define EXPORT_NSYS_H

#include <sqlite3.h>
#include <stdbool.h>

// Into an empty file.
bool export_nsys(sqlite3 *trace, const char *path);

#endif
