/* The PGSHIM_* settings. settings.def is the one table of them. */
#ifndef PGS_CORE_SETTINGS_SETTINGS_H
#define PGS_CORE_SETTINGS_SETTINGS_H

#include "core/base.h"
#include "core/error.h"

#define PGS_SETTING_PREFIX "PGSHIM_"
#define PGS_SETTING_TEXT 256

enum pgs_isa {
    PGS_ISA_AUTO,
    PGS_ISA_PORTABLE,
    PGS_ISA_AVX2,
    PGS_ISA_AVX512,
    PGS_ISA_AVX512_BF16
};

enum pgs_kernel_copy {
    PGS_KERNEL_COPY_AUTO,
    PGS_KERNEL_COPY_SLOW,
    PGS_KERNEL_COPY_FAST
};

enum pgs_on_timeout {
    PGS_ON_TIMEOUT_ABORT,
    PGS_ON_TIMEOUT_WARN
};

enum pgs_switch {
    PGS_SWITCH_AUTO,
    PGS_SWITCH_OFF,
    PGS_SWITCH_ON
};

/* Plain bytes without pointers, so that ranks can send it to each other. A CHOICE holds the
 * position of the word in its list. */
struct pgs_settings {
#define PGS_FLAG(field, ...) bool field;
#define PGS_NUMBER(field, ...) size_t field;
#define PGS_BYTES(field, ...) size_t field;
#define PGS_SECONDS(field, ...) double field;
#define PGS_CHOICE(field, ...) int field;
#define PGS_TEXT(field, ...) char field[PGS_SETTING_TEXT];
#include "core/settings/settings.def"
};

/* Equal on all ranks once the job has started. */
extern struct pgs_settings pgs_settings;

/* The file that PGSHIM_SETTINGS names, or else the site's if there is one, or NULL. */
const char *pgs_settings_file(char *const *environment);

/* Fills `settings` from that file, and then from a NULL-terminated list of NAME=value. A bad value
 * changes nothing, and fails with the name and the accepted values, unless it is in the site's
 * file.
 */
bool pgs_settings_read(struct pgs_settings *settings, char *const *environment,
                       struct pgs_error *error);

/* The same for this process's environment, for code that runs before the job has started. It
 * passes over mistakes, which the start reports. */
struct pgs_settings pgs_settings_preview(void);

/* Warns of what pgs_settings_read passes over: each PGSHIM_ name that is not a setting, and each
 * mistake in the site's file. Returns whether that file is in order. */
bool pgs_settings_warn(char *const *environment);

/* The part of that which concerns the file. */
bool pgs_settings_warn_of_file(const char *path);

/* Whether any setting differs; `text` then lists them, as in "PGSHIM_CHUNK (4KiB, not 32KiB)". */
bool pgs_settings_differ(const struct pgs_settings *mine, const struct pgs_settings *theirs,
                         char *text, size_t capacity);

enum pgs_setting_kind {
    PGS_SETTING_FLAG,
    PGS_SETTING_NUMBER,
    PGS_SETTING_BYTES,
    PGS_SETTING_SECONDS,
    PGS_SETTING_CHOICE,
    PGS_SETTING_STRING
};

/* One row of settings.def, for those who list them. */
struct pgs_setting {
    const char *name; /* "PGSHIM_CHUNK"; NULL ends the table */
    const char *preset;
    const char *help;
    const char *choices;
    size_t least, most;
    size_t offset; /* in struct pgs_settings */
    enum pgs_setting_kind kind;
};

extern const struct pgs_setting pgs_setting_table[];

/* Leaves the setting alone if it does not take the text. */
bool pgs_setting_parse(const struct pgs_setting *setting, const char *text,
                       struct pgs_settings *settings);

/* The value as a user would type it, and what may be typed ("auto, off or on"). Return `text`. */
const char *pgs_setting_value(const struct pgs_setting *setting,
                              const struct pgs_settings *settings, char text[PGS_SETTING_TEXT]);
const char *pgs_setting_accepts(const struct pgs_setting *setting, char text[PGS_SETTING_TEXT]);

#endif
