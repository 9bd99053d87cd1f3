/* Finds, reads and writes tuning files. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "algos/select/tuning.h"
#include "core/settings/settings.h"

const char *pgs_tuning_path(void)
{
    static const char site[] = PGS_SYSCONFDIR "/pgshim/tuning-" PGS_ABI ".conf";
    if (*pgs_settings.tuning)
        return pgs_settings.tuning;
    return access(site, F_OK) == 0 ? site : NULL;
}

/* Windows tools save UTF-16. Only comments hold anything but ASCII, so the rest may be lost. */
static void narrow_utf16(struct pgs_tuning *tuning)
{
    char *text = tuning->text;
    bool big_endian = memcmp(text, "\xFE\xFF", 2) == 0;
    if (tuning->length < 2 || (!big_endian && memcmp(text, "\xFF\xFE", 2) != 0))
        return;
    tuning->length = tuning->length / 2 - 1;
    for (size_t i = 0; i < tuning->length; i++) {
        const char *unit = &text[2 * i + 2];
        text[i] = (char)(unit[!big_endian] == 0 ? unit[big_endian] : '?');
    }
}

bool pgs_tuning_read(struct pgs_tuning *tuning, const char *path, struct pgs_error *error)
{
    tuning->path = path;
    tuning->count = tuning->length = 0;
    FILE *file = fopen(path, "re");
    int problem = file ? 0 : errno;
    if (file) {
        tuning->length = fread(tuning->text, 1, sizeof tuning->text, file);
        problem = ferror(file) ? errno : 0;
        fclose(file);
    }
    if (problem != 0)
        return pgs_fail(error, PGS_ERR_INVALID, "cannot read the tuning file %s: %s", path,
                        strerror(problem));
    if (tuning->length == sizeof tuning->text)
        return pgs_fail(error, PGS_ERR_INVALID, "tuning file %s is too large: the limit is %zu KiB",
                        path, PGS_TUNING_BYTES / PGS_KIB);
    narrow_utf16(tuning);
    return pgs_tuning_parse(tuning, error);
}

static bool write_and_close(FILE *file, const char *comment, const struct pgs_rule *rules,
                            size_t count)
{
    if (!file)
        return false;
    while (comment && *comment) {
        size_t length = strcspn(comment, "\r\n");
        fprintf(file, "#%s%.*s\n", length > 0 ? " " : "", (int)length, comment);
        comment += length + (comment[length] != '\0');
    }
    fprintf(file,
            "%s %d\n\n"
            "# COLLECTIVE,... [ranks=A-B] [bytes=A-B] [multi-node=yes|no] [crowded=yes|no] "
            "algorithm=NAME\n"
            "# The first rule that fits a call wins; the built-in rules come after these.\n",
            PGS_TUNING_MAGIC, PGS_TUNING_FORMAT);
    for (size_t i = 0; i < count; i++) {
        char text[PGS_RULE_TEXT];
        fprintf(file, "%s\n", pgs_rule_text(&rules[i], text));
    }
    bool failed = ferror(file);
    return fclose(file) == 0 && !failed;
}

bool pgs_tuning_write(const char *path, const char *comment, const struct pgs_rule *rules,
                      size_t count, struct pgs_error *error)
{
    /* A rename would put a new file in place of a link or a device such as /dev/stdout. */
    struct stat status;
    bool in_place = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char draft[PATH_MAX + 16];
    snprintf(draft, sizeof draft, "%s.%d", path, (int)getpid());
    FILE *file = in_place ? fopen(path, "we") : fopen(draft, "wxe");
    bool drafted = file && !in_place;
    if (write_and_close(file, comment, rules, count) && (in_place || rename(draft, path) == 0))
        return true;
    pgs_fail(error, PGS_ERR_SYSTEM, "cannot write the tuning file %s: %s", path, strerror(errno));
    if (drafted)
        unlink(draft);
    return false;
}
