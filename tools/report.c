#include "commands.h"
#include "report/summary.h"
#include "shared_options.h"
#include "trace.h"

struct arguments {
    const char *trace;
    enum format format;
};

static error_t parse(int key, char *argument, struct argp_state *state) {
    struct arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->format;
    else if (key == ARGP_KEY_ARG && state->arg_num == 0)
        arguments->trace = argument;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a trace");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp ARGP = {
    .parser = parse,
    .args_doc = "DB",
    .children = (const struct argp_child[]){{.argp = &FORMAT_ARGP}, {0}},
    .doc = "Summarise a trace: how busy each GPU was, its peak memory, the kernels that took "
           "longest, copies, and anything that was lost.\v"
           "A GPU is busy while any kernel, copy or memset runs on it, and idle for the rest of "
           "the time from its first to its last. The table fits one screen; CSV and JSON hold "
           "every row, with full kernel names.",
};

int report_main(int argc, char **argv) {
    struct arguments arguments = {0};
    argp_parse(&ARGP, argc, argv, 0, NULL, &arguments);
    sqlite3 *database = trace_open_to_read(arguments.trace);
    bool ok = database && summary_print(database, arguments.trace, arguments.format, stdout);
    sqlite3_close(database);
    return ok ? 0 : EXIT_ERROR;
}
