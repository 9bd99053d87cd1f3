/* The input is the value of every setting at once, an unknown name, and a settings file. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/settings/settings.h"
#include "tests/fuzz/fuzz.h"

#define MOST 64
#define ENTRY (2 * PGS_SETTING_TEXT)

/* Sets every setting to `text`, or without one to its value in `like`. */
static char *const *environment_of(const char *text, const struct pgs_settings *like)
{
    static char entries[MOST][ENTRY + MOST];
    static char *environment[MOST + 1];
    environment[0] = "PGSHIM_SETTINGS=/dev/null"; /* the first counts, so no input is opened */
    for (size_t i = 0; i < MOST - 1 && pgs_setting_table[i].name; i++) {
        char value[PGS_SETTING_TEXT];
        snprintf(entries[i], sizeof entries[i], "%s=%s", pgs_setting_table[i].name,
                 text ? text : pgs_setting_value(&pgs_setting_table[i], like, value));
        environment[i + 1] = entries[i];
    }
    return environment;
}

static void read_as_file(const uint8_t *data, size_t size)
{
    char entry[MOST];
    struct pgs_settings settings;
    struct pgs_error error;
    const int file = memfd_create("settings", 0);
    require(write(file, data, size) == (ssize_t)size, "the input is written");
    snprintf(entry, sizeof entry, "PGSHIM_SETTINGS=/proc/self/fd/%d", file);
    if (!pgs_settings_read(&settings, (char *const[]){entry, NULL}, &error))
        require(strstr(error.text, ", line "), "an error names the line");
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char text[ENTRY] = "PGSHIM_";
    char *input = text + strlen(text);
    memcpy(input, data, pgs_min(size, sizeof text - strlen(text) - 1));
    pgs_settings_warn((char *const[]){text, NULL});
    read_as_file(data, size);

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
