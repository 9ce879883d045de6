#include "peak_memory.h"

#include "trace.h"

#include <stdlib.h>
#include <sys/param.h>

// A change of NULL releases all that the process holds. Memory kinds from 3 on are not the host's.
static const char CHANGES_SQL[] =
    "SELECT device_id, process_id, change FROM ("
    "  SELECT process_id, device, time_ns, iif(operation = 1, bytes, -bytes) AS change"
    "  FROM memory_records WHERE memory_kind >= 3"
    "  UNION ALL SELECT process_id, device, time_ns, NULL FROM reset_records"
    "  UNION ALL SELECT process_id, device, last_seen_ns, NULL"
    "  FROM processes JOIN gpu_ordinals USING (process_id)"
    ") JOIN gpu_ordinals USING (process_id, device) ORDER BY device_id, time_ns";

// Doubles are exact far beyond any GPU's memory, and no trace can overflow them.
struct holding {
    int64_t device_id;
    double bytes;
};

static bool save_peak(sqlite3 *database, int64_t device_id, double bytes) {
    return bytes == 0 || sql_call(database, NULL, "INSERT INTO gpu_peaks VALUES (?, ?)", device_id,
                                  (int64_t)MIN(bytes, 0x1p62));
}

bool peak_memory_compute(sqlite3 *database) {
    int64_t process_count;
    if (!sql_value(database, &process_count, "SELECT count(*) FROM process_keys"))
        return false;
    struct holding *holdings = need(calloc((size_t)process_count + 1, sizeof *holdings));
    struct holding gpu = {0};
    double peak_bytes = 0;
    bool ok = true;
    sqlite3_stmt *changes = sql_prepare(database, CHANGES_SQL);
    while (ok && sqlite3_step(changes) == SQLITE_ROW) {
        int64_t device_id = sqlite3_column_int64(changes, 0);
        int64_t process_id = sqlite3_column_int64(changes, 1);
        if (device_id != gpu.device_id) {
            ok = save_peak(database, gpu.device_id, peak_bytes);
            gpu = (struct holding){device_id, 0};
            peak_bytes = 0;
        }
        struct holding *own =
            &holdings[process_id > 0 && process_id <= process_count ? process_id : 0];
        if (own->device_id != device_id)
            *own = (struct holding){device_id, 0};
        double change = sqlite3_column_type(changes, 2) == SQLITE_NULL
                            ? -own->bytes
                            : MAX(sqlite3_column_double(changes, 2), -own->bytes);
        own->bytes += change;
        gpu.bytes += change;
        peak_bytes = MAX(peak_bytes, gpu.bytes);
    }
    free(holdings);
    return sql_finish(changes) && ok && save_peak(database, gpu.device_id, peak_bytes);
}
