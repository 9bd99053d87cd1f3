#include "core/settings/settings.h"

#include <stdio.h>
#include <string.h>

#include "core/settings/values.h"

struct pgs_settings pgs_settings;

#define ROW(type, field, suffix, value, text, ...)   \
    {.kind = PGS_SETTING_##type,                     \
     .offset = offsetof(struct pgs_settings, field), \
     .name = PGS_SETTING_PREFIX suffix,              \
     .preset = (value),                              \
     .help = (text),                                 \
     __VA_ARGS__},

const struct pgs_setting pgs_setting_table[] = {
#define PGS_FLAG(...) ROW(FLAG, __VA_ARGS__, .most = 1)
#define PGS_NUMBER(field, name, preset, low, high, help) \
    ROW(NUMBER, field, name, preset, help, .least = (low), .most = (high))
#define PGS_BYTES(field, name, preset, low, high, help) \
    ROW(BYTES, field, name, preset, help, .least = (low), .most = (high))
#define PGS_SECONDS(...) ROW(SECONDS, __VA_ARGS__, .least = 0)
#define PGS_CHOICE(field, name, preset, words, help) \
    ROW(CHOICE, field, name, preset, help, .choices = (words))
#define PGS_TEXT(...) ROW(STRING, __VA_ARGS__, .most = PGS_SETTING_TEXT - 1)
#include "core/settings/settings.def"
    {.name = NULL}};

static bool parse_size(const struct pgs_setting *setting, const char *text, size_t *field)
{
    size_t value = 0;
    bool parsed = setting->kind == PGS_SETTING_BYTES ? pgs_parse_bytes(text, &value)
                                                     : pgs_parse_number(text, &value);
    if (!parsed || value < setting->least || value > setting->most)
        return false;
    *field = value;
    return true;
}

static bool parse_text(const struct pgs_setting *setting, const char *text, char *field)
{
    const size_t length = pgs_length_without_cr(text);
    if (length > setting->most)
        return false;
    memset(field, 0, PGS_SETTING_TEXT); /* equal settings are equal bytes */
    memcpy(field, text, length);
    return true;
}

bool pgs_setting_parse(const struct pgs_setting *setting, const char *text,
                       struct pgs_settings *settings)
{
    void *field = (char *)settings + setting->offset;
    switch (setting->kind) {
    case PGS_SETTING_FLAG:
        return pgs_parse_flag(text, field);
    case PGS_SETTING_NUMBER:
    case PGS_SETTING_BYTES:
        return parse_size(setting, text, field);
    case PGS_SETTING_SECONDS:
        return pgs_parse_seconds(text, field);
    case PGS_SETTING_CHOICE:
        return pgs_parse_choice(text, setting->choices, field);
    case PGS_SETTING_STRING:
        return parse_text(setting, text, field);
    }
    return false;
}

const char *pgs_setting_value(const struct pgs_setting *setting,
                              const struct pgs_settings *settings, char text[PGS_SETTING_TEXT])
{
    const void *field = (const char *)settings + setting->offset;
    switch (setting->kind) {
    case PGS_SETTING_FLAG:
        snprintf(text, PGS_SETTING_TEXT, "%d", *(const bool *)field);
        break;
    case PGS_SETTING_NUMBER:
        snprintf(text, PGS_SETTING_TEXT, "%zu", *(const size_t *)field);
        break;
    case PGS_SETTING_BYTES:
        return pgs_format_bytes(*(const size_t *)field, text);
    case PGS_SETTING_SECONDS:
        return pgs_format_seconds(*(const double *)field, text);
    case PGS_SETTING_CHOICE:
        return pgs_format_choice(setting->choices, *(const int *)field, text);
    case PGS_SETTING_STRING:
        snprintf(text, PGS_SETTING_TEXT, "%s", (const char *)field);
        break;
    }
    return text;
}

static void list_choices(const char *choices, char text[PGS_SETTING_TEXT])
{
    const char *last = strrchr(choices, '|');
    text[0] = '\0';
    for (const char *at = choices; *at; at++) {
        size_t used = strlen(text);
        if (*at == '|')
            snprintf(text + used, PGS_SETTING_TEXT - used, "%s", at == last ? " or " : ", ");
        else
            snprintf(text + used, PGS_SETTING_TEXT - used, "%c", *at);
    }
}

const char *pgs_setting_accepts(const struct pgs_setting *setting, char text[PGS_SETTING_TEXT])
{
    char least[PGS_VALUE_TEXT];
    char most[PGS_VALUE_TEXT];
    switch (setting->kind) {
    case PGS_SETTING_FLAG:
        snprintf(text, PGS_SETTING_TEXT, "1, yes, on or true; 0, no, off or false");
        break;
    case PGS_SETTING_NUMBER:
        snprintf(text, PGS_SETTING_TEXT, "a whole number from %zu to %zu", setting->least,
                 setting->most);
        break;
    case PGS_SETTING_BYTES:
        snprintf(text, PGS_SETTING_TEXT, "a size such as 4096, 64K or 64KiB, from %s %s%s",
                 pgs_format_bytes(setting->least, least), setting->most < SIZE_MAX ? "to " : "up",
                 setting->most < SIZE_MAX ? pgs_format_bytes(setting->most, most) : "");
        break;
    case PGS_SETTING_SECONDS:
        snprintf(text, PGS_SETTING_TEXT, "seconds such as 30 or 0.5, or 250ms, 5min, 2h");
        break;
    case PGS_SETTING_CHOICE:
        list_choices(setting->choices, text);
        break;
    case PGS_SETTING_STRING:
        snprintf(text, PGS_SETTING_TEXT, "text of at most %zu bytes", setting->most);
        break;
    }
    return text;
}

bool pgs_settings_differ(const struct pgs_settings *mine, const struct pgs_settings *theirs,
                         char *text, size_t capacity)
{
    bool differ = false;
    text[0] = '\0';
    for (const struct pgs_setting *setting = pgs_setting_table; setting->name; setting++) {
        char my_value[PGS_SETTING_TEXT];
        char their_value[PGS_SETTING_TEXT];
        if (strcmp(pgs_setting_value(setting, mine, my_value),
                   pgs_setting_value(setting, theirs, their_value)) == 0)
            continue;
        size_t used = strlen(text);
        snprintf(text + used, capacity - used, "%s%s (%s, not %s)", differ ? ", " : "",
                 setting->name, *my_value ? my_value : "unset",
                 *their_value ? their_value : "unset");
        differ = true;
    }
    return differ;
}
