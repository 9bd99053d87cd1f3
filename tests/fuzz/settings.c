/* The input is the value of every setting at once, and also an unknown name. */
#include <stdio.h>
#include <string.h>

#include "core/settings/settings.h"
#include "tests/fuzz/fuzz.h"

#define MOST 64
#define ENTRY (2 * PGS_SETTING_TEXT)

/* Sets every setting to `text`, or without one to its value in `like`. */
static char *const *environment_of(const char *text, const struct pgs_settings *like)
{
    static char entries[MOST][ENTRY + MOST];
    static char *environment[MOST + 1];
    for (size_t i = 0; i < MOST && pgs_setting_table[i].name; i++) {
        char value[PGS_SETTING_TEXT];
        snprintf(entries[i], sizeof entries[i], "%s=%s", pgs_setting_table[i].name,
                 text ? text : pgs_setting_value(&pgs_setting_table[i], like, value));
        environment[i] = entries[i];
    }
    return environment;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char text[ENTRY] = "PGSHIM_";
    char *input = text + strlen(text);
    memcpy(input, data, pgs_min(size, sizeof text - strlen(text) - 1));
    pgs_settings_warn_unknown((char *const[]){text, NULL});

    struct pgs_settings first;
    struct pgs_settings second;
    struct pgs_error error;
    if (!pgs_settings_read(&first, environment_of(input, NULL), &error))
        require(strstr(error.text, "PGSHIM_"), "an error names the setting");
    require(pgs_settings_read(&second, environment_of(NULL, &first), &error),
            "a printed value is accepted");
    second.timeout = first.timeout; /* printing rounds it */
    require(!pgs_settings_differ(&first, &second, text, sizeof text), "it reads back the same");
    return 0;
}
