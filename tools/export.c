#include "commands.h"
#include "export/baseline.h"
#include "export/nsys.h"
#include "loss_warning.h"
#include "trace.h"
#include "trace_file.h"

#define EXPORT_WORDS "nsys|baseline"

enum { KEY_FORMAT = 0x100 };

struct arguments {
    const char *trace;
    bool (*write)(sqlite3 *trace, const char *path);
    struct output_options output;
};

static const struct argp_option OPTIONS[] = {
    {"format", KEY_FORMAT, EXPORT_WORDS, 0, "What to write", 0},
    {"output", 'o', "FILE", 0, "The file to write", 0},
    {"force", 'f', NULL, 0, "Replace FILE if it exists", 0},
    {0},
};

static error_t parse(int key, char *argument, struct argp_state *state) {
    struct arguments *arguments = state->input;
    if (key == KEY_FORMAT)
        arguments->write = shared_options_choose(state, "--format", EXPORT_WORDS, argument) == 0
                               ? export_nsys
                               : export_baseline;
    else if (key == 'o')
        arguments->output.path = argument;
    else if (key == 'f')
        arguments->output.force = true;
    else if (key == ARGP_KEY_ARG && state->arg_num == 0)
        arguments->trace = argument;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a trace");
    else if (key == ARGP_KEY_END && !arguments->write)
        argp_error(state, "choose a format with --format");
    else if (key == ARGP_KEY_END && !(arguments->output.path && *arguments->output.path))
        argp_error(state, "name the output with -o");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp ARGP = {
    .options = OPTIONS,
    .parser = parse,
    .args_doc = "DB --format FORMAT -o FILE",
    .doc =
        "Write a trace for other tools.\v"
        "The format nsys is a SQLite export of Nsight Systems, which `nsys stats`, `nsys analyze` "
        "and scripts for such files read. The format baseline is a small text file that `check` "
        "and `diff` take in place of the trace.\n\n"
        "Example:\n"
        "  gputap export trace.db --format nsys -o trace.sqlite",
};

int export_main(int argc, char **argv) {
    struct arguments arguments = {0};
    argp_parse(&ARGP, argc, argv, 0, NULL, &arguments);
    sqlite3 *database = trace_open_to_read(arguments.trace);
    char *draft = database ? trace_file_prepare_empty(&arguments.output, arguments.trace) : NULL;
    bool ok = draft && arguments.write(database, draft);
    if (ok)
        ok = trace_file_publish(draft, &arguments.output) &&
             loss_warning_print(database, arguments.trace);
    else if (draft)
        trace_file_discard(draft);
    sqlite3_close(database);
    return ok ? 0 : EXIT_ERROR;
}
