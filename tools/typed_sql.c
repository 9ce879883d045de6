#include "typed_sql.h"

#include "gputap/basics.h"

#include <string.h>

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// Returns the length of the quoted text or comment that `sql` starts with, or 0.
static size_t opaque_length(const char *sql) {
    if (starts_with(sql, "--"))
        return strcspn(sql, "\r\n");
    const char *close = NULL;
    if (starts_with(sql, "/*"))
        close = strstr(sql + 2, "*/");
    else if (strchr("'\"`", *sql))
        close = strchr(sql + 1, *sql);
    return close ? (size_t)(close - sql) + (*close == '*' ? 2 : 1) : 0;
}

void typed_sql_clean(char *sql) {
    static const char *const SPACES[] = {"\uFEFF", "\u00A0", "\u202F"};
    while (*sql) {
        for (size_t i = 0; i < COUNT_OF(SPACES); i++)
            if (starts_with(sql, SPACES[i]))
                memset(sql, ' ', strlen(SPACES[i]));
        if (*sql == '\r')
            *sql = '\n';
        size_t length = opaque_length(sql);
        sql += length ? length : 1;
    }
}
