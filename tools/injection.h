// Sets the environment through which CUDA and NVTX load the agent into our children.
#ifndef TOOLS_INJECTION_H
#define TOOLS_INJECTION_H

#include <stdbool.h>

// The agent is the libgputap.so beside this program.
bool injection_set_environment(void);

// Sets a variable to the absolute form of a path that exists: children may change directory.
bool injection_set_path(const char *variable, const char *path);

// Says why no process started CUDA, as far as this machine shows.
void injection_explain_silence(void);

#endif
