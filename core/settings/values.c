#include "core/settings/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MOST_SECONDS 1e9 /* so that nanoseconds fit in 64 bits */

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool is_span(const char *text, const char *word, size_t length)
{
    text = skip_blanks(text);
    for (size_t i = 0; i < length; i++)
        if (lower(text[i]) != lower(word[i]))
            return false;
    return *skip_blanks(text + length) == '\0';
}

bool pgs_is_word(const char *text, const char *word)
{
    return is_span(text, word, strlen(word));
}

size_t pgs_byte_order_mark(const char *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    return strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

size_t pgs_length_without_cr(const char *text)
{
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '\r')
        length--;
    return length;
}

/* The position of `text` in a list like "a|b|c", or -1. */
static int find_word(const char *text, const char *words)
{
    for (int position = 0;; position++) {
        size_t length = strcspn(words, "|");
        if (is_span(text, words, length))
            return position;
        if (words[length] == '\0')
            return -1;
        words += length + 1;
    }
}

bool pgs_parse_flag(const char *text, bool *value)
{
    bool yes = find_word(text, "1|yes|y|on|true") >= 0;
    if (!yes && find_word(text, "0|no|n|off|false") < 0)
        return false;
    *value = yes;
    return true;
}

bool pgs_parse_choice(const char *text, const char *choices, int *value)
{
    int position = find_word(text, choices);
    bool flag = false;
    if (position < 0 && pgs_parse_flag(text, &flag))
        position = find_word(flag ? "on" : "off", choices);
    if (position < 0)
        return false;
    *value = position;
    return true;
}

/* Reads digits and returns what follows them; NULL if there are none or too many. */
static const char *read_whole(const char *text, size_t *whole)
{
    if (!is_digit(*text))
        return NULL;
    for (*whole = 0; is_digit(*text); text++)
        if (__builtin_mul_overflow(*whole, 10, whole) ||
            __builtin_add_overflow(*whole, *text - '0', whole))
            return NULL;
    return text;
}

/* Reads "12", "12.5" or ".5" in the same way. */
static const char *read_decimal(const char *text, size_t *whole, double *fraction)
{
    *whole = 0;
    *fraction = 0;
    text = skip_blanks(text);
    if (text[0] != '.' || !is_digit(text[1]))
        text = read_whole(text, whole);
    if (!text || *text != '.')
        return text;
    double scale = 1;
    for (text++; is_digit(*text); text++)
        if (scale < 1e15) {
            *fraction = *fraction * 10 + (*text - '0');
            scale *= 10;
        }
    *fraction /= scale;
    return text;
}

/* Reads an optional "e-3" into *number. */
static const char *read_exponent(const char *text, double *number)
{
    if (lower(*text) != 'e')
        return text;
    bool negative = text[1] == '-';
    size_t exponent = 0;
    text = read_whole(text + (negative || text[1] == '+' ? 2 : 1), &exponent);
    if (!text || exponent > 20)
        return NULL;
    while (exponent--)
        *number = negative ? *number / 10 : *number * 10;
    return text;
}

bool pgs_parse_number(const char *text, size_t *value)
{
    size_t number = 0;
    text = read_whole(skip_blanks(text), &number);
    if (!text || !pgs_is_word(text, ""))
        return false;
    *value = number;
    return true;
}

bool pgs_parse_bytes(const char *text, size_t *value)
{
    static const char *const units[] = {"|b", "k|kb|kib", "m|mb|mib", "g|gb|gib", "t|tb|tib"};
    size_t bytes = 0;
    double fraction = 0;
    text = read_decimal(text, &bytes, &fraction);
    for (size_t i = 0; text && i < PGS_COUNT_OF(units); i++) {
        if (find_word(text, units[i]) < 0)
            continue;
        uint64_t unit = (uint64_t)1 << (10 * i);
        if ((unit == 1 && fraction > 0) || __builtin_mul_overflow(bytes, unit, &bytes) ||
            __builtin_add_overflow(bytes, (uint64_t)(fraction * (double)unit), &bytes))
            return false;
        *value = bytes;
        return true;
    }
    return false;
}

bool pgs_parse_seconds(const char *text, double *value)
{
    static const struct {
        const char *names;
        double seconds;
    } units[] = {{"|s|sec|second|seconds", 1}, {"ms", 1e-3}, {"m|min", 60}, {"h", 3600}};
    size_t whole = 0;
    double number = 0;
    text = read_decimal(text, &whole, &number);
    number += (double)whole;
    if (text)
        text = read_exponent(text, &number);
    for (size_t i = 0; text && i < PGS_COUNT_OF(units); i++) {
        if (find_word(text, units[i].names) < 0 || number * units[i].seconds > MOST_SECONDS)
            continue;
        *value = number * units[i].seconds;
        return true;
    }
    return false;
}

const char *pgs_format_bytes(size_t bytes, char text[PGS_VALUE_TEXT])
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes > 0 && bytes % 1024 == 0 && unit + 1 < PGS_COUNT_OF(units); unit++)
        bytes /= 1024;
    snprintf(text, PGS_VALUE_TEXT, "%zu%s", bytes, units[unit]);
    return text;
}

const char *pgs_format_seconds(double seconds, char text[PGS_VALUE_TEXT])
{
    uint64_t ns = (uint64_t)(seconds * 2e9 + 1) / 2; /* rounded */
    int length =
        snprintf(text, PGS_VALUE_TEXT, "%" PRIu64 ".%09" PRIu64, ns / 1000000000, ns % 1000000000);
    while (text[length - 1] == '0')
        length--;
    text[text[length - 1] == '.' ? length - 1 : length] = '\0';
    return text;
}

const char *pgs_format_choice(const char *choices, int position, char text[PGS_VALUE_TEXT])
{
    for (; position > 0 && strchr(choices, '|'); position--)
        choices = strchr(choices, '|') + 1;
    snprintf(text, PGS_VALUE_TEXT, "%.*s", (int)strcspn(choices, "|"), choices);
    return text;
}
