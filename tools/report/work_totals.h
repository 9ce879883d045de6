// Adds up the GPUs' work in bounded memory, and several times as fast as GROUP BY. It fills
// the temporary tables of summary_tables.sql: shape_totals and gpu_times.
#ifndef REPORT_WORK_TOTALS_H
#define REPORT_WORK_TOTALS_H

#include <sqlite3.h>
#include <stdbool.h>

bool work_totals_compute(sqlite3 *database);

#endif
