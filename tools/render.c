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

static bool is_printable_ascii(const char *text) {
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

struct value render_value(sqlite3_stmt *statement, int column, bool for_terminal) {
    struct value value = {sqlite3_column_type(statement, column), "", NULL};
    if (value.type == SQLITE_FLOAT) {
        value.to_free = format_real(sqlite3_column_double(statement, column));
    } else if (value.type == SQLITE_BLOB) {
        const uint8_t *bytes = sqlite3_column_blob(statement, column);
        value.to_free = format_blob(bytes, (size_t)sqlite3_column_bytes(statement, column));
    } else if (value.type != SQLITE_NULL) {
        value.text = need((char *)sqlite3_column_text(statement, column));
        if (value.type == SQLITE_TEXT && !is_printable_ascii(value.text))
            value.to_free = (for_terminal ? text_for_terminal : text_as_utf8)(value.text);
    }
    value.text = value.to_free ? value.to_free : value.text;
    return value;
}

void render_rows(sqlite3_stmt *statement, enum format format, FILE *out) {
    static void (*const RENDERERS[])(sqlite3_stmt *, FILE *) = {
        [FORMAT_TABLE] = render_table, [FORMAT_CSV] = render_csv, [FORMAT_JSON] = render_json};
    RENDERERS[format](statement, out);
}
