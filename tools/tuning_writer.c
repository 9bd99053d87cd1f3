#include "tools/tuning_writer.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/settings/values.h"

static void append(char text[PGS_RULE_TEXT], const char *first, const char *second)
{
    size_t used = strlen(text);
    snprintf(text + used, PGS_RULE_TEXT - used, "%s%s", first, second);
}

static const char *format_number(size_t number, char text[PGS_VALUE_TEXT])
{
    snprintf(text, PGS_VALUE_TEXT, "%zu", number);
    return text;
}

static void append_range(char text[PGS_RULE_TEXT], const char *key,
                         const char *(*format)(size_t, char[PGS_VALUE_TEXT]), size_t least,
                         size_t most, size_t limit)
{
    char number[PGS_VALUE_TEXT];
    append(text, key, format(least, number));
    if (most != least)
        append(text, "-", most < limit ? format(most, number) : "");
}

const char *pgs_rule_text(const struct pgs_rule *rule, char text[PGS_RULE_TEXT])
{
    bool all = (rule->colls & PGS_ALL_COLLS) == PGS_ALL_COLLS;
    snprintf(text, PGS_RULE_TEXT, "%s", all ? "all" : "");
    for (enum pgs_coll coll = 0; coll < PGS_COLLS && !all; coll++)
        if (rule->colls & PGS_COLL_BIT(coll))
            append(text, *text ? "," : "", pgs_coll_name(coll));
    if (rule->min_ranks > 1 || rule->max_ranks < INT_MAX)
        append_range(text, " ranks=", format_number, pgs_max((size_t)rule->min_ranks, 1),
                     (size_t)rule->max_ranks, INT_MAX);
    if (rule->min_bytes > 0 || rule->max_bytes < SIZE_MAX)
        append_range(text, " bytes=", pgs_format_bytes, rule->min_bytes, rule->max_bytes, SIZE_MAX);
    if (rule->multi_node != PGS_WHEN_ANY)
        append(text, " multi-node=", rule->multi_node == PGS_WHEN_YES ? "yes" : "no");
    if (rule->crowded != PGS_WHEN_ANY)
        append(text, " crowded=", rule->crowded == PGS_WHEN_YES ? "yes" : "no");
    append(text, " algorithm=", rule->algorithm->name);
    return text;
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
    bool exists = lstat(path, &status) == 0;
    bool in_place = exists && !S_ISREG(status.st_mode);
    char draft[PATH_MAX + 16];
    snprintf(draft, sizeof draft, "%s.%d", path, (int)getpid());
    FILE *file = in_place ? fopen(path, "we") : fopen(draft, "wxe");
    bool drafted = file && !in_place;
    if (drafted && exists)
        fchmod(fileno(file), status.st_mode & ACCESSPERMS);
    if (write_and_close(file, comment, rules, count) && (in_place || rename(draft, path) == 0))
        return true;
    pgs_fail(error, PGS_ERR_SYSTEM, "cannot write the tuning file %s: %s", path, strerror(errno));
    if (drafted)
        unlink(draft);
    return false;
}
