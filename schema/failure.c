#include "failure.h"

#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = text_format_for_terminal(format, arguments);
    va_end(arguments);
    fprintf(stderr, "gputap: %s\n", message);
    free(message);
}

void say_database_error(sqlite3 *database) {
    int code = sqlite3_errcode(database), system_error = sqlite3_system_errno(database);
    const char *path = sqlite3_db_filename(database, "main");
    if (code == SQLITE_CORRUPT)
        say("%s is damaged or cut short (%s)", path, sqlite3_errmsg(database));
    else if (sqlite3_extended_errcode(database) == SQLITE_READONLY_ROLLBACK)
        say("%s was left by a collector that was killed; `gputap collect` finishes it", path);
    else if (system_error && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        say("%s: %s (%s)", path, sqlite3_errmsg(database), strerror(system_error));
    else
        say("%s: %s", path, sqlite3_errmsg(database));
}

void *need(void *memory) {
    if (!memory) {
        fputs("gputap: out of memory\n", stderr);
        _exit(2);
    }
    return memory;
}
