// How much of its time a trace covers, if it has pauses.
#ifndef CLI_COVERAGE_H
#define CLI_COVERAGE_H

#include <sqlite3.h>

// A sentence without its subject, to sqlite3_free. Empty for a trace without pauses; NULL on an
// error.
char *coverage_describe(sqlite3 *trace);

#endif
