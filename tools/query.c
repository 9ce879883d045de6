#include "commands.h"
#include "loss_warning.h"
#include "render.h"
#include "shared_options.h"
#include "trace.h"
#include "typed_sql.h"

#include <string.h>

struct arguments {
    char *trace, *sql;
    enum format format;
};

static error_t parse(int key, char *argument, struct argp_state *state) {
    struct arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->format;
    else if (key == ARGP_KEY_ARG && state->arg_num >= 2)
        argp_error(state, "too many arguments; put the SQL in quotes");
    else if (key == ARGP_KEY_ARG)
        *(state->arg_num == 0 ? &arguments->trace : &arguments->sql) = argument;
    else if (key == ARGP_KEY_END && state->arg_num < 2)
        argp_error(state, "name a trace, then give the SQL");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp ARGP = {
    .parser = parse,
    .args_doc = "DB SQL",
    .children = (const struct argp_child[]){{.argp = &FORMAT_ARGP}, {0}},
    .doc = "Run one SQL statement on a trace, which is not changed.\v"
           "The main views are kernels, memcpys, memsets, graph_launches, api_calls, "
           "synchronizations, allocations, ranges, processes, devices and losses. Times are in "
           "nanoseconds. docs/schema.md describes every view and column.\n\n"
           "Example:\n"
           "  gputap query trace.db 'select short_name, count(*), sum(duration_ns)\n"
           "                         from kernels group by 1 order by 3 desc'",
};

static bool report_sql_error(sqlite3 *database) {
    int code = sqlite3_errcode(database);
    return code == SQLITE_ERROR ? fail("error in the SQL: %s", sqlite3_errmsg(database))
                                : fail_database(database);
}

static bool prepare_query(sqlite3 *database, const char *sql, sqlite3_stmt **query) {
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0); // ATTACH can create files.
    if (sqlite3_prepare_v2(database, sql, -1, query, &sql) != SQLITE_OK)
        return report_sql_error(database);
    if (!*query)
        return fail("the SQL holds no statement");
    if (!sqlite3_stmt_readonly(*query) || sqlite3_column_count(*query) == 0)
        return fail("only a statement that reads, such as SELECT, can be run");
    sqlite3_stmt *second = NULL;
    bool is_alone = sqlite3_prepare_v2(database, sql, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return is_alone || fail("the SQL goes on after its first statement; run one at a time");
}

int query_main(int argc, char **argv) {
    struct arguments arguments = {0};
    // SQL that starts with a comment is not an option: blank the comment out.
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], "--", 2) == 0 && strpbrk(argv[i], "\r\n"))
            memset(argv[i], ' ', strcspn(argv[i], "\r\n"));
    argp_parse(&ARGP, argc, argv, 0, NULL, &arguments);
    typed_sql_clean(arguments.sql);
    sqlite3 *database = trace_open_to_read(arguments.trace);
    sqlite3_stmt *query = NULL;
    bool ok = database && sql_run(database, "PRAGMA cache_size = -32768") &&
              prepare_query(database, arguments.sql, &query);
    if (ok) {
        render_rows(query, arguments.format, NUMBERS_EXACT, stdout);
        fflush(stdout);
        ok = (sqlite3_reset(query) == SQLITE_OK || report_sql_error(database)) &&
             loss_warning_print(database, arguments.trace);
    }
    sqlite3_finalize(query);
    sqlite3_close(database);
    return ok ? 0 : EXIT_ERROR;
}
