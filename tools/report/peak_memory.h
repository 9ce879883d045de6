// The most memory that all processes together held on each GPU. It fills the temporary table
// gpu_peaks of summary_tables.sql.
#ifndef REPORT_PEAK_MEMORY_H
#define REPORT_PEAK_MEMORY_H

#include <sqlite3.h>
#include <stdbool.h>

bool peak_memory_compute(sqlite3 *database);

#endif
