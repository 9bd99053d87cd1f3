#include "core/settings/file.h"

#include <string.h>
#include <strings.h>

#include "core/settings/values.h"

#define BLANKS " \t"

/* A line ends in LF, CR or both. */
static bool read_line(FILE *file, struct pgs_settings_line *line)
{
    size_t length = 0;
    int c = getc(file);
    if (c == EOF)
        return false;
    line->number++;
    for (; c != EOF && c != '\n' && c != '\r'; c = getc(file)) {
        if (c == '\0') {
            line->mistake = "this is not UTF-8 text, so the rest of the file is not read";
            line->ended = true;
            return true;
        }
        if (length < sizeof line->text - 1)
            line->text[length++] = (char)c;
        else
            line->mistake = "the line is longer than 1023 bytes";
    }
    line->text[length] = '\0';
    if (c == '\r' && (c = getc(file)) != '\n')
        ungetc(c, file);
    return true;
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

static char *skip(char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0 ? text + strlen(start) : text;
}

/* The value without its quotes and its comment, or NULL. */
static char *bare_value(char *text)
{
    char *value = text + strspn(text, BLANKS);
    if (*value != '"' && *value != '\'') {
        for (char *at = text; (at = strchr(at, '#')); at++)
            if (at > text && strchr(BLANKS, at[-1]))
                *at = '\0';
        return trim(value);
    }
    char *end = strchr(value + 1, *value);
    if (!end || !strchr("#", *trim(end + 1)))
        return NULL;
    *end = '\0';
    return value + 1;
}

static void split(char *text, struct pgs_settings_line *line)
{
    char *equals = strchr(text, '=');
    if (!equals || equals == text) {
        line->mistake = "a line takes the form PGSHIM_NAME=value, or starts with #";
        return;
    }
    *equals = '\0';
    line->name = trim(skip(skip(text, "export "), "export\t"));
    line->value = bare_value(equals + 1);
    if (!line->value)
        line->mistake = "a value that starts with a quote must end with it";
}

bool pgs_settings_next_line(FILE *file, struct pgs_settings_line *line)
{
    if (line->ended)
        return false;
    line->mistake = NULL;
    while (read_line(file, line)) {
        if (line->mistake)
            return true;
        char *text = trim(line->text + pgs_byte_order_mark(line->text));
        if (*text && *text != '#') {
            split(text, line);
            return true;
        }
    }
    return false;
}
