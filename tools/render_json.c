#include "render.h"

#include "text.h"

#include <math.h>
#include <stdlib.h>

static void print_string(const char *text, FILE *out) {
    putc_unlocked('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (c[0] == 0xC2 && c[1] < 0xA0) // A C1 control, which a terminal would obey.
            fprintf(out, "\\u%04x", *++c);
        else if (*c < 0x20 || *c == 0x7F)
            fprintf(out, "\\u%04x", *c);
        else if (*c == '"' || *c == '\\')
            fprintf(out, "\\%c", *c);
        else
            putc_unlocked(*c, out);
    }
    putc_unlocked('"', out);
}

static void print_member(sqlite3_stmt *statement, int column, FILE *out) {
    char *name = text_as_utf8(sqlite3_column_name(statement, column));
    print_string(name, out);
    free(name);
    fputs_unlocked(": ", out);

    int type = sqlite3_column_type(statement, column);
    char *value = render_value(statement, column);
    if (type == SQLITE_TEXT || type == SQLITE_BLOB)
        print_string(value, out);
    else if (type == SQLITE_NULL || !isfinite(sqlite3_column_double(statement, column)))
        fputs_unlocked("null", out);
    else
        fputs_unlocked(value, out);
    free(value);
}

void render_json(sqlite3_stmt *statement, FILE *out) {
    putc_unlocked('[', out);
    int result = SQLITE_ROW;
    bool is_first = true;
    while (!ferror_unlocked(out) && (result = sqlite3_step(statement)) == SQLITE_ROW) {
        fputs_unlocked(is_first ? "\n  {" : ",\n  {", out);
        is_first = false;
        for (int column = 0; column < sqlite3_column_count(statement); column++) {
            fputs_unlocked(column > 0 ? ", " : "", out);
            print_member(statement, column, out);
        }
        putc_unlocked('}', out);
    }
    fputs_unlocked(result != SQLITE_DONE ? "\n" : is_first ? "]\n" : "\n]\n", out);
}
