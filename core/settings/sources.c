/* Where a setting's value comes from: its default, then the settings file, then the environment. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/float_mode.h"
#include "core/settings/file.h"
#include "core/settings/settings.h"
#include "core/settings/values.h"

#define PREFIX PGS_SETTING_PREFIX
#define FILE_SETTING PREFIX "SETTINGS"
#define PYTHON_SETTING PREFIX "MPI_LIBRARY" /* read before the library is loaded */
#define SITE_DIRECTORY PGS_SYSCONFDIR "/pgshim"
#define SITE_FILE SITE_DIRECTORY "/settings.conf"
#define LONGEST_NAME 64
#define WILD_GUESS 4 /* edits between a typed name and a real one */

/* The value in an entry NAME=value, if it has this name. */
static const char *value_if_named(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

static const char *look_up(char *const *environment, const char *name)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = value_if_named(*environment, name);
    return value;
}

/* Levenshtein's distance, ignoring letter case. */
static size_t distance(const char *typed, size_t length, const char *name)
{
    size_t row[LONGEST_NAME + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replace = diagonal + (strncasecmp(&typed[i - 1], name, 1) != 0);
            diagonal = row[i];
            row[i] = pgs_min(replace, pgs_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

/* The setting that the first `length` bytes of `typed` come nearest to, if fewer than `far` edits.
 */
static const struct pgs_setting *nearest_setting(const char *typed, size_t length, size_t far)
{
    const struct pgs_setting *nearest = NULL;
    for (const struct pgs_setting *setting = pgs_setting_table; setting->name; setting++) {
        size_t apart = distance(typed, pgs_min(length, LONGEST_NAME), setting->name);
        if (apart < far) {
            far = apart;
            nearest = setting;
        }
    }
    return nearest;
}

static const char *advice_on(const char *typed, size_t length, char text[PGS_SETTING_TEXT])
{
    const struct pgs_setting *nearest = nearest_setting(typed, length, WILD_GUESS);
    if (!nearest)
        return "pgshim-info lists the settings";
    snprintf(text, PGS_SETTING_TEXT, "did you mean %s?", nearest->name);
    return text;
}

/* An empty value stands for the default. */
static bool assign(const struct pgs_setting *setting, const char *text,
                   struct pgs_settings *settings, struct pgs_error *error)
{
    char accepted[PGS_SETTING_TEXT];
    return pgs_setting_parse(setting, pgs_is_word(text, "") ? setting->preset : text, settings) ||
           pgs_fail(error, PGS_ERR_INVALID, "%s=%.60s%s is not valid: it takes %s", setting->name,
                    text, strlen(text) > 60 ? "..." : "", pgs_setting_accepts(setting, accepted));
}

static bool apply_line(const struct pgs_settings_line *line, struct pgs_settings *settings,
                       struct pgs_error *error)
{
    if (line->mistake)
        return pgs_fail(error, PGS_ERR_INVALID, "%s", line->mistake);
    char name[LONGEST_NAME];
    char advice[PGS_SETTING_TEXT];
    const bool has_prefix = strncasecmp(line->name, PREFIX, strlen(PREFIX)) == 0;
    snprintf(name, sizeof name, "%s%s", has_prefix ? "" : PREFIX, line->name);
    const struct pgs_setting *setting = nearest_setting(name, strlen(name), 1);
    if (!setting)
        return pgs_fail(error, PGS_ERR_INVALID, "there is no setting %.60s; %s", line->name,
                        advice_on(name, strlen(name), advice));
    if (strcmp(setting->name, FILE_SETTING) == 0 || strcmp(setting->name, PYTHON_SETTING) == 0)
        return pgs_fail(error, PGS_ERR_INVALID, "%s works only in the environment", setting->name);
    return assign(setting, line->value, settings, error);
}

typedef void mistake_handler(const struct pgs_error *mistake, void *context);

static void keep_first(const struct pgs_error *mistake, void *context)
{
    struct pgs_error *first = context;
    if (first->code == PGS_OK)
        *first = *mistake;
}

static void warn(const struct pgs_error *mistake, void *unused)
{
    (void)unused;
    pgs_say("warning: ignoring a mistake: %s", mistake->text);
}

/* Applies every good line. Returns whether there was no mistake. */
static bool apply_file(const char *path, struct pgs_settings *settings, mistake_handler *handle,
                       void *context)
{
    bool good = true;
    struct pgs_error mistake;
    struct pgs_settings_line line = {0};
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)pgs_length_without_cr(path), path);
    FILE *file = fopen(name, "re");
    while (file && pgs_settings_next_line(file, &line))
        if (!apply_line(&line, settings, &mistake)) {
            good = pgs_fail(&mistake, PGS_ERR_INVALID, "settings file %s, line %d: %s", name,
                            line.number, mistake.text);
            handle(&mistake, context);
        }
    if (!file || ferror(file)) {
        good = pgs_fail(&mistake, PGS_ERR_INVALID, "cannot read the settings file %s: %s", name,
                        strerror(errno));
        handle(&mistake, context);
    }
    if (file)
        fclose(file);
    return good;
}

static const char *named_file(char *const *environment)
{
    const char *path = look_up(environment, FILE_SETTING);
    return path && !pgs_is_word(path, "") ? path : NULL;
}

/* A directory that the user may not enter could hold one. */
static bool site_may_have_file(void)
{
    return access(SITE_FILE, F_OK) == 0 || (errno == EACCES && access(SITE_DIRECTORY, F_OK) == 0);
}

const char *pgs_settings_file(char *const *environment)
{
    const char *path = named_file(environment);
    return path || !site_may_have_file() ? path : SITE_FILE;
}

/* Whoever types PGSHIM_TRACE=0 wants no file. */
static void clear_if_off(char path[PGS_SETTING_TEXT])
{
    bool on = true;
    if (pgs_parse_flag(path, &on) && !on)
        memset(path, 0, PGS_SETTING_TEXT);
}

bool pgs_settings_read(struct pgs_settings *settings, char *const *environment,
                       struct pgs_error *error)
{
    const int saved_errno = errno;
    struct pgs_float_mode mode = pgs_float_enter(); /* so that all ranks round alike */
    memset(settings, 0, sizeof *settings);
    for (const struct pgs_setting *setting = pgs_setting_table; setting->name; setting++)
        pgs_setting_parse(setting, setting->preset, settings);

    struct pgs_error mistake = {.code = PGS_OK};
    const char *path = pgs_settings_file(environment);
    bool good =
        !path || apply_file(path, settings, keep_first, &mistake) || !named_file(environment);
    if (!good)
        *error = mistake;
    for (const struct pgs_setting *setting = pgs_setting_table; setting->name; setting++) {
        const char *text = look_up(environment, setting->name);
        if (text && !assign(setting, text, settings, &mistake))
            good = pgs_fail(error, PGS_ERR_INVALID, "%s%s%s", good ? "" : error->text,
                            good ? "" : ". ", mistake.text);
    }
    clear_if_off(settings->report_json);
    clear_if_off(settings->trace);
    pgs_float_leave(mode);
    errno = saved_errno;
    return good;
}

struct pgs_settings pgs_settings_preview(void)
{
    struct pgs_settings settings;
    struct pgs_error ignored;
    pgs_settings_read(&settings, environ, &ignored);
    return settings;
}

static void warn_if_unknown(const char *entry)
{
    const size_t length = pgs_min(strcspn(entry, "="), LONGEST_NAME);
    const struct pgs_setting *alike = nearest_setting(entry, length, 1);
    /* Names in other letter case may be someone else's, like CMake's pgshim_ROOT. */
    if (alike ? value_if_named(entry, alike->name) != NULL
              : strncmp(entry, PREFIX, strlen(PREFIX)) != 0)
        return;
    char advice[PGS_SETTING_TEXT];
    pgs_say("warning: unknown setting %.*s is ignored; %s", (int)length, entry,
            advice_on(entry, length, advice));
}

bool pgs_settings_warn_of_file(const char *path)
{
    struct pgs_settings unused;
    struct pgs_float_mode mode = pgs_float_enter();
    const bool good = apply_file(path, &unused, warn, NULL);
    pgs_float_leave(mode);
    return good;
}

bool pgs_settings_warn(char *const *environment)
{
    for (char *const *entry = environment; entry && *entry; entry++)
        if (strncasecmp(*entry, PREFIX, strlen(PREFIX)) == 0)
            warn_if_unknown(*entry);

    const char *path = pgs_settings_file(environment);
    return !path || named_file(environment) || pgs_settings_warn_of_file(path);
}
