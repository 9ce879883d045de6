// The options of `record` for when the agent traces and how much it keeps.
#ifndef RECORD_WINDOW_ARGUMENTS_H
#define RECORD_WINDOW_ARGUMENTS_H

#include <argp.h>

// Sets and checks the agent's variables. Its input is a struct window_options, which it fills in.
extern const struct argp WINDOW_ARGP;

#endif
