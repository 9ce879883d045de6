#include "commands.h"
#include "loss_warning.h"
#include "nsys_names.h"
#include "render.h"
#include "shared_options.h"
#include "sql_functions.h"
#include "trace.h"
#include "typed_sql.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEY_FILE = 0x100 };

struct arguments {
    const char *trace, *sql, *file;
    enum format format;
};

static const struct argp_option OPTIONS[] = {
    {"file", KEY_FILE, "FILE", 0, "Read the SQL from FILE", 0},
    {0},
};

static error_t parse(int key, char *argument, struct argp_state *state) {
    struct arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->format;
    else if (key == KEY_FILE)
        arguments->file = argument;
    else if (key == ARGP_KEY_ARG && state->arg_num >= 2)
        argp_error(state, "too many arguments; put the SQL in quotes");
    else if (key == ARGP_KEY_ARG)
        *(state->arg_num == 0 ? &arguments->trace : &arguments->sql) = argument;
    else if (key == ARGP_KEY_END && arguments->sql && arguments->file)
        argp_error(state, "give the SQL or a file, not both");
    else if (key == ARGP_KEY_END &&
             (!arguments->trace || (!arguments->sql && !arguments->file && isatty(STDIN_FILENO))))
        argp_error(state, "name a trace, then give the SQL");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp ARGP = {
    .options = OPTIONS,
    .parser = parse,
    .args_doc = "DB SQL\nDB --file FILE\nDB < FILE",
    .children = (const struct argp_child[]){{.argp = &FORMAT_ARGP}, {0}},
    .doc =
        "Run a query on a trace, which is not changed. Statements that make temporary tables and "
        "views may come before it.\v"
        "The main views are kernels, memcpys, memsets, graph_launches, api_calls, "
        "synchronizations, allocations, ranges, processes, devices and losses. Times are in "
        "nanoseconds. docs/schema.md describes every view and column, and docs/sql.md the "
        "functions median, percentile, stddev and interval_union. The tables of an Nsight "
        "Systems export work too.\n\n"
        "Example:\n"
        "  gputap query trace.db 'select short_name, count(*), median(duration_ns)\n"
        "                         from kernels group by 1 order by 3 desc'",
};

static const char READS_ONLY[] =
    "only a statement that reads, such as SELECT, or that makes something TEMP can be run";

static bool report_sql_error(sqlite3 *database) {
    int code = sqlite3_errcode(database);
    if (code == SQLITE_AUTH || code == SQLITE_READONLY)
        return fail("%s", READS_ONLY);
    return code == SQLITE_ERROR || code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH
               ? fail("error in the SQL: %s", sqlite3_errmsg(database))
               : fail_database(database);
}

// The connection is read-only, but ATTACH, and so VACUUM INTO, can create files.
static int authorize(void *unused, int action, const char *first, const char *second,
                     const char *schema, const char *view) {
    (void)unused, (void)first, (void)second, (void)schema, (void)view;
    return action == SQLITE_ATTACH || action == SQLITE_TRANSACTION ? SQLITE_DENY : SQLITE_OK;
}

static bool has_statement(sqlite3 *database, const char *sql) {
    sqlite3_stmt *next = NULL;
    bool has = sqlite3_prepare_v2(database, sql, -1, &next, NULL) != SQLITE_OK || next;
    sqlite3_finalize(next);
    return has;
}

// Runs the statements before the query.
static bool prepare_query(sqlite3 *database, const char *sql, sqlite3_stmt **query) {
    sqlite3_set_authorizer(database, authorize, NULL);
    for (bool is_first = true;; is_first = false) {
        if (sqlite3_prepare_v2(database, sql, -1, query, &sql) != SQLITE_OK)
            return report_sql_error(database);
        if (!*query)
            return fail(is_first ? "the SQL holds no statement" : "the SQL must end with a query");
        if (sqlite3_column_count(*query) > 0)
            break;
        if (sqlite3_step(*query) != SQLITE_DONE)
            return report_sql_error(database);
        sqlite3_finalize(*query);
    }
    if (!sqlite3_stmt_readonly(*query))
        return fail("%s", READS_ONLY);
    return !has_statement(database, sql) ||
           fail("the SQL goes on after its first query; run one at a time");
}

static bool run_query(const struct arguments *arguments, const char *sql) {
    sqlite3 *database = trace_open_to_read(arguments->trace);
    sqlite3_stmt *query = NULL;
    bool ok = database && sql_run(database, "PRAGMA cache_size = -32768") &&
              sql_functions_add(database) && nsys_names_provide(database, sql) &&
              prepare_query(database, sql, &query);
    if (ok) {
        render_rows(query, arguments->format, NUMBERS_EXACT, stdout);
        fflush(stdout);
        ok = (sqlite3_reset(query) == SQLITE_OK || report_sql_error(database)) &&
             loss_warning_print(database, arguments->trace);
    }
    sqlite3_finalize(query);
    sqlite3_close(database);
    return ok;
}

int query_main(int argc, char **argv) {
    struct arguments arguments = {0};
    // SQL that starts with a comment is not an option: blank the comment out.
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], "--", 2) == 0 && strpbrk(argv[i], "\r\n"))
            memset(argv[i], ' ', strcspn(argv[i], "\r\n"));
    argp_parse(&ARGP, argc, argv, 0, NULL, &arguments);
    bool is_given = arguments.sql && strcmp(arguments.sql, "-") != 0;
    char *sql = is_given ? need(strdup(arguments.sql)) : typed_sql_read(arguments.file);
    if (sql)
        typed_sql_clean(sql);
    bool ok = sql && run_query(&arguments, sql);
    free(sql);
    return ok ? 0 : EXIT_ERROR;
}
