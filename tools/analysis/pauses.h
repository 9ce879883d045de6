// The times at which each process was not traced.
#ifndef ANALYSIS_PAUSES_H
#define ANALYSIS_PAUSES_H

#include "sql.h"

// NULL on an error.
struct pauses *pauses_read(sqlite3 *database);
void pauses_free(struct pauses *pauses);

// The start of the process's first pause that is not over at `time_ns`; INT64_MAX if there is none.
int64_t pauses_next_start(const struct pauses *pauses, uint32_t process, int64_t time_ns);

static inline bool pauses_cut(const struct pauses *pauses, uint32_t process, int64_t start_ns,
                              int64_t end_ns) {
    return pauses_next_start(pauses, process, start_ns) < end_ns;
}

#endif
