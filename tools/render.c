#include "render.h"

#include "failure.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

static char *format_real(double value) {
    char text[40];
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    size_t length = strlen(text);
    if (strspn(text, "-0123456789") == length) // So that a column does not change its type.
        memcpy(text + length, ".0", sizeof ".0");
    return need(strdup(text));
}

static char *format_blob(const uint8_t *bytes, size_t count) {
    char *text = need(calloc(2 * count + 1, 1));
    for (size_t i = 0; i < count; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return text;
}

char *render_value(sqlite3_stmt *statement, int column) {
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
        return need(strdup(""));
    case SQLITE_FLOAT:
        return format_real(sqlite3_column_double(statement, column));
    case SQLITE_BLOB: {
        const uint8_t *bytes = sqlite3_column_blob(statement, column);
        return format_blob(bytes, (size_t)sqlite3_column_bytes(statement, column));
    }
    default:
        return text_as_utf8(need((char *)sqlite3_column_text(statement, column)));
    }
}

void render_rows(sqlite3_stmt *statement, enum format format, FILE *out) {
    static void (*const RENDERERS[])(sqlite3_stmt *, FILE *) = {
        [FORMAT_TABLE] = render_table, [FORMAT_CSV] = render_csv, [FORMAT_JSON] = render_json};
    RENDERERS[format](statement, out);
}
