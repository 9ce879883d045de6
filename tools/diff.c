#include "commands.h"
#include "compare/comparison.h"
#include "compare/profile.h"
#include "compare/verdict.h"
#include "shared_options.h"

struct arguments {
    const char *base, *new;
    enum format format;
};

static error_t parse(int key, char *argument, struct argp_state *state) {
    struct arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->format;
    else if (key == ARGP_KEY_ARG && state->arg_num < 2)
        *(state->arg_num == 0 ? &arguments->base : &arguments->new) = argument;
    else if (key == ARGP_KEY_END && state->arg_num < 2)
        argp_error(state, "name two traces or baseline files");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp ARGP = {
    .parser = parse,
    .args_doc = "BASE NEW",
    .children = (const struct argp_child[]){{.argp = &FORMAT_ARGP}, {0}},
    .doc = "List what changed between two runs by more than its noise, by its effect on the time "
           "of a step.\v"
           "Each is a trace or a baseline file. Warm-up is left out. docs/regressions.md has the "
           "details.",
};

int diff_main(int argc, char **argv) {
    struct arguments arguments = {0};
    argp_parse(&ARGP, argc, argv, 0, NULL, &arguments);
    sqlite3 *comparison = comparison_create();
    bool ok = comparison &&
              comparison_add_run(comparison, arguments.new, profile_of_file(arguments.new)) &&
              comparison_add_run(comparison, arguments.base, profile_of_file(arguments.base)) &&
              comparison_judge(comparison) &&
              verdict_print_changes(comparison, arguments.format, stdout);
    sqlite3_close(comparison);
    return ok ? 0 : EXIT_ERROR;
}
