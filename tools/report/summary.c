#include "summary.h"

#include "embed.h"
#include "loss_warning.h"
#include "peak_memory.h"
#include "progress.h"
#include "trace.h"
#include "work_totals.h"

#define PROGRESS_INTERVAL_NS (500 * MILLISECOND_NS)

EMBED(SUMMARY_TABLES_SQL, "tools/report/summary_tables.sql");

static int show_progress(void *start) {
    static int64_t shown_ticks;
    int64_t ticks = (clock_now_ns() - *(int64_t *)start) / PROGRESS_INTERVAL_NS;
    if (ticks > shown_ticks)
        progress_show("Summarising: %.0f s", (double)(ticks * PROGRESS_INTERVAL_NS) / SECOND_NS);
    shown_ticks = ticks;
    return 0;
}

static bool analyse(sqlite3 *database) {
    int64_t start_ns = clock_now_ns();
    sqlite3_progress_handler(database, 1000000, show_progress, &start_ns);
    bool ok = sql_run(database, SUMMARY_TABLES_SQL) && work_totals_compute(database) &&
              peak_memory_compute(database);
    sqlite3_progress_handler(database, 0, NULL, NULL);
    progress_clear();
    return ok;
}

bool summary_print(sqlite3 *database, const char *path, enum format format, FILE *out) {
    if (!analyse(database))
        return false;
    if (format == FORMAT_TABLE)
        return summary_print_screen(database, path, out);
    sqlite3_stmt *rows = sql_prepare(database, "SELECT * FROM summary_rows");
    if (rows)
        render_rows(rows, format, out);
    fflush(out);
    return sql_finish(rows) && loss_warning_print(database, path);
}
