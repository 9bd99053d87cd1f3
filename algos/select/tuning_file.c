/* Finds and reads tuning files. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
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
