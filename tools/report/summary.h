// The summary of a trace: GPU busy and idle, peak memory, kernels, copies and losses.
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "render.h"

// Once per connection.
bool summary_print(sqlite3 *database, const char *path, enum format format, FILE *out);

// Lays the views of summary_tables.sql out on one screen.
bool summary_print_screen(sqlite3 *database, const char *path, FILE *out);

#endif
