#include "render.h"

#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_text(const char *text, FILE *out) {
    bool is_quoted = !*text || strpbrk(text, ",\"\r\n"); // Quotes tell empty text from NULL.
    if (is_quoted)
        putc_unlocked('"', out);
    if (*text && strchr("=+-@\t\r", *text)) // A spreadsheet would run it as a formula.
        putc_unlocked('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
    if (is_quoted)
        putc_unlocked('"', out);
}

void render_csv(sqlite3_stmt *statement, FILE *out) {
    bool is_terminal = isatty(fileno(out));
    int count = sqlite3_column_count(statement);
    for (int column = 0; column < count; column++) {
        char *name = text_for_terminal(sqlite3_column_name(statement, column));
        print_text(name, out);
        putc_unlocked(column + 1 < count ? ',' : '\n', out);
        free(name);
    }
    while (!ferror_unlocked(out) && sqlite3_step(statement) == SQLITE_ROW) {
        for (int column = 0; column < count; column++) {
            struct value value = render_value(statement, column, is_terminal);
            if (value.type == SQLITE_TEXT)
                print_text(value.text, out);
            else
                fputs_unlocked(value.text, out);
            putc_unlocked(column + 1 < count ? ',' : '\n', out);
            free(value.to_free);
        }
    }
}
