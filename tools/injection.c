#include "injection.h"

#include "failure.h"
#include "gputap/options.h"

#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define CUDA_VARIABLE "CUDA_INJECTION64_PATH"

bool injection_set_path(const char *variable, const char *path) {
    char absolute[PATH_MAX];
    return (realpath(path, absolute) && setenv(variable, absolute, true) == 0) ||
           fail("cannot use %s: %s", path, strerror(errno));
}

bool injection_is_taken(char *const *command) {
    const char *present = getenv(CUDA_VARIABLE);
    if (present && *present && !strstr(present, "libgputap"))
        return true;
    return fnmatch("?(*/)@(nsys|ncu|nvprof|compute-sanitizer)", command[0], FNM_EXTMATCH) == 0;
}

bool injection_set_environment(void) {
    char program[PATH_MAX], agent[PATH_MAX + 32];
    if (!realpath("/proc/self/exe", program))
        return fail("cannot find this program through /proc/self/exe: %s", strerror(errno));
    snprintf(agent, sizeof agent, "%s/libgputap.so", dirname(program));
    return injection_set_path(CUDA_VARIABLE, agent) &&
           (choice_from_environment(OPTION_NVTX) == NVTX_OFF ||
            injection_set_path("NVTX_INJECTION64_PATH", agent));
}

void injection_explain_silence(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    const char *reason = "the command never started it, or did so where " CUDA_VARIABLE
                         " does not reach, such as under sudo, ssh, docker or another profiler";
    if (!dlopen("libcuda.so.1", RTLD_LAZY))
        reason = "this machine has no NVIDIA driver (libcuda.so.1)";
    else if (access("/dev/nvidiactl", F_OK) != 0 && access("/dev/dxg", F_OK) != 0)
        reason = "this machine shows no NVIDIA GPU (/dev/nvidiactl)";
    else if (visible && (!*visible || *visible == '-'))
        reason = "CUDA_VISIBLE_DEVICES hides every GPU";
    say("no process used CUDA: %s", reason);
}
