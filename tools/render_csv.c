#include "render.h"

#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Takes `text` over.
static void print_field(char *text, bool is_text, int column, FILE *out) {
    if (column > 0)
        putc_unlocked(',', out);
    // A spreadsheet would run such a name as a formula; the apostrophe keeps it text.
    bool is_formula = is_text && *text && strchr("=+-@\t\r", *text);
    // Empty text is quoted, which tells it from NULL.
    bool is_quoted = is_text && (!*text || strpbrk(text, ",\"\r\n"));
    fputs_unlocked(is_quoted ? "\"" : "", out);
    fputs_unlocked(is_formula ? "'" : "", out);
    for (const char *c = text; *c; c++) {
        if (*c == '"')
            putc_unlocked('"', out);
        putc_unlocked(*c, out);
    }
    fputs_unlocked(is_quoted ? "\"" : "", out);
    free(text);
}

static char *fit_for(bool is_terminal, char *text) {
    if (!is_terminal)
        return text;
    char *safe = text_for_terminal(text);
    free(text);
    return safe;
}

void render_csv(sqlite3_stmt *statement, FILE *out) {
    bool is_terminal = isatty(fileno(out));
    int count = sqlite3_column_count(statement);
    for (int column = 0; column < count; column++)
        print_field(text_for_terminal(sqlite3_column_name(statement, column)), true, column, out);
    putc_unlocked('\n', out);
    while (!ferror_unlocked(out) && sqlite3_step(statement) == SQLITE_ROW) {
        for (int column = 0; column < count; column++) {
            bool is_text = sqlite3_column_type(statement, column) == SQLITE_TEXT;
            print_field(fit_for(is_terminal, render_value(statement, column)), is_text, column,
                        out);
        }
        putc_unlocked('\n', out);
    }
}
