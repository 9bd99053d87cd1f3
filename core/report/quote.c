/* Users choose the names of communicators and programs, so a name may hold any bytes. */
#include "core/report/quote.h"

#define REPLACEMENT 0xFFFD

/* The length of the UTF-8 character at `bytes`, or 0 if it is malformed. */
static size_t decode(const unsigned char *bytes, unsigned *code)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return 0;
    size_t length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    *code &= 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < least[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

/* Control characters, line separators and the marks that reorder text. */
static bool is_invisible(unsigned code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

char *pgs_make_printable(char *bytes)
{
    for (char *at = bytes; *at;) {
        unsigned code = 0;
        const size_t length = decode((const unsigned char *)at, &code);
        if (length == 0 || is_invisible(code))
            *at++ = '?';
        else
            at += length;
    }
    return bytes;
}

void pgs_quote(FILE *file, const char *bytes)
{
    fputc('"', file);
    while (*bytes) {
        unsigned code = 0;
        size_t length = decode((const unsigned char *)bytes, &code);
        if (length == 0 || is_invisible(code)) {
            fprintf(file, "\\u%04x", length ? code & 0xFFFF : REPLACEMENT);
        } else {
            if (code == '"' || code == '\\')
                fputc('\\', file);
            fwrite(bytes, 1, length, file);
        }
        bytes += length ? length : 1;
    }
    fputc('"', file);
}
