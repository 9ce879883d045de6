// Makes and opens trace files, and runs SQL on them.
#ifndef SCHEMA_TRACE_H
#define SCHEMA_TRACE_H

#include "failure.h"
#include "gputap/records.h"

#define TRACE_APPLICATION_ID 0x47544150 // "GTAP"
#define TRACE_VERSION 1
// Held by the one collector that may write. SQLite's own locks come and go, and lie elsewhere.
#define TRACE_WRITER_LOCK ((struct flock){.l_type = F_WRLCK, .l_len = 1})

// Writes an empty trace into an empty file.
bool trace_create(const char *path);

// Both return NULL unless the file is a trace that this version reads.
sqlite3 *trace_open_to_read(const char *path);
sqlite3 *trace_open_to_write(const char *path);

// Whether the file looks like a trace; says nothing.
bool trace_is_trace(const char *path);

bool sql_run(sqlite3 *database, const char *script);
sqlite3_stmt *sql_prepare(sqlite3 *database, const char *sql);

// Runs one statement with integer parameters. `result`, if given, gets the first column of the
// first row, and RECORD_NULL if that is NULL or there is no row.
bool sql_integers(sqlite3 *database, const char *sql, const int64_t *parameters, size_t count,
                  int64_t *result);

#define sql_call(database, result, sql, ...)                                                       \
    sql_integers(database, sql, (const int64_t[]){__VA_ARGS__},                                    \
                 sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t), result)
#define sql_value(database, result, sql) sql_integers(database, sql, NULL, 0, result)

// Runs a prepared statement and resets it for the next time.
bool sql_step_once(sqlite3_stmt *statement);

// Ends a loop over sqlite3_step: finalizes the statement and returns whether all went well.
bool sql_finish(sqlite3_stmt *statement);

// RECORD_NULL for NULL.
int64_t sql_column_integer(sqlite3_stmt *statement, int column);

#endif
