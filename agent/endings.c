#include "endings.h"

#include "import_hooks.h"
#include "session.h"

#include <stdlib.h>
#include <unistd.h>

static void end_on_exit(int status, void *unused) {
    (void)unused;
    session_end(ENDING_EXIT, status);
}

// Python's multiprocessing workers end this way, past every exit handler.
static void hook_immediate_exit(int status) {
    session_end(ENDING_IMMEDIATE_EXIT, status);
    _exit(status);
}

void endings_watch(void) {
    static const struct import_hook HOOKS[] = {
        {"_exit", (void *)hook_immediate_exit},
        {"_Exit", (void *)hook_immediate_exit},
    };
    on_exit(end_on_exit, NULL);
    import_hooks_install(HOOKS, COUNT_OF(HOOKS));
}
