/* Parses tuning files. tuning_file.c finds and reads them. */
#include "algos/select/tuning.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "core/settings/values.h"

#define LONGEST_LINE 1024
#define BLANKS " \t"
#define WHEN_WORDS "any|on|off" /* in the order of enum pgs_when */

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS ",;", text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool is_any(const char *text)
{
    return pgs_is_word(text, "any") || pgs_is_word(text, "all") || pgs_is_word(text, "*");
}

static void replace(char *text, char old, char new)
{
    while ((text = strchr(text, old)))
        *text++ = new;
}

/* The bits of "allreduce", "MPI_Allreduce" or "all"; 0 for anything else. */
static unsigned colls_named(char *name)
{
    replace(name, '-', '_');
    char *underscore = strchr(name, '_');
    if (underscore == name + strlen("mpi") && strspn(name, "MmPpIi") == strlen("mpi"))
        name = underscore + 1;
    for (enum pgs_coll coll = 0; coll < PGS_COLLS; coll++)
        if (pgs_is_word(name, pgs_coll_name(coll)))
            return PGS_COLL_BIT(coll);
    return is_any(name) ? PGS_ALL_COLLS : 0;
}

static bool parse_colls(char *text, struct pgs_rule *rule, struct pgs_error *error)
{
    char *rest = NULL;
    for (char *name = strtok_r(text, BLANKS ",", &rest); name;
         name = strtok_r(NULL, BLANKS ",", &rest)) {
        unsigned colls = colls_named(name);
        if (colls == 0)
            return pgs_fail(error, PGS_ERR_INVALID,
                            "'%s' is not a collective; a rule reads like "
                            "'allreduce bytes=0-32KiB algorithm=host'",
                            name);
        rule->colls |= colls;
    }
    return rule->colls != 0 ||
           pgs_fail(error, PGS_ERR_INVALID, "a rule starts with its collectives, or with 'all'");
}

/* "8", "2-8", "2-" or "any", between the limits that *least and *most hold at first. */
static bool parse_range(const char *text, bool (*parse)(const char *, size_t *), size_t *least,
                        size_t *most)
{
    if (is_any(text))
        return true;
    char first[LONGEST_LINE];
    const char *dash = strchr(text, '-');
    snprintf(first, sizeof first, "%.*s", (int)strcspn(text, "-"), text);
    size_t low = 0;
    size_t high = *most;
    if (!parse(first, &low))
        return false;
    if (!dash)
        high = low;
    else if (!pgs_is_word(dash + 1, "") && !parse(dash + 1, &high))
        return false;
    if (low < *least || high > *most || low > high)
        return false;
    *least = low;
    *most = high;
    return true;
}

static bool parse_ranks(const char *text, struct pgs_rule *rule)
{
    size_t least = 1;
    size_t most = INT_MAX;
    bool parsed = parse_range(text, pgs_parse_number, &least, &most);
    rule->min_ranks = (int)least;
    rule->max_ranks = (int)most;
    return parsed;
}

static bool parse_bytes(const char *text, struct pgs_rule *rule)
{
    return parse_range(text, pgs_parse_bytes, &rule->min_bytes, &rule->max_bytes);
}

static bool parse_when(const char *text, enum pgs_when *when)
{
    int position = PGS_WHEN_ANY;
    bool parsed = is_any(text) || pgs_parse_choice(text, WHEN_WORDS, &position);
    *when = (enum pgs_when)position;
    return parsed;
}

static bool parse_multi_node(const char *text, struct pgs_rule *rule)
{
    return parse_when(text, &rule->multi_node);
}

static bool parse_crowded(const char *text, struct pgs_rule *rule)
{
    return parse_when(text, &rule->crowded);
}

static bool parse_algorithm(const char *text, struct pgs_rule *rule)
{
    rule->algorithm = pgs_algorithm_named(text);
    return rule->algorithm != NULL;
}

static const struct {
    const char *name;
    bool (*parse)(const char *text, struct pgs_rule *rule);
    const char *accepts;
} keys[] = {
    {"ranks", parse_ranks, "a number from 1 up, or a rising range such as 2-8 or 16-"},
    {"bytes", parse_bytes, "a size, or a rising range such as 0-64KiB or 1MiB-"},
    {"multi-node", parse_multi_node, "yes, no or any"},
    {"crowded", parse_crowded, "yes, no or any"},
    {"algorithm", parse_algorithm, "a name that pgshim-info --algorithms prints"},
};

/* `seen` has a bit for each key that the line has used. */
static bool parse_pair(char *key, const char *value, struct pgs_rule *rule, unsigned *seen,
                       struct pgs_error *error)
{
    replace(key, '_', '-');
    for (size_t i = 0; i < PGS_COUNT_OF(keys); i++) {
        if (!pgs_is_word(key, keys[i].name))
            continue;
        if (*seen & 1U << i)
            return pgs_fail(error, PGS_ERR_INVALID, "%s is given twice", keys[i].name);
        *seen |= 1U << i;
        return keys[i].parse(value, rule) ||
               pgs_fail(error, PGS_ERR_INVALID, "%s=%.60s is not valid: it takes %s", keys[i].name,
                        value, keys[i].accepts);
    }
    return pgs_fail(
        error, PGS_ERR_INVALID,
        "'%.60s' is not a key; there are ranks, bytes, multi-node, crowded and algorithm", key);
}

/* Cuts off the last word of `text` and returns it; *before is the rest. */
static char *cut_last_word(char *text, char **before)
{
    text = trim(text);
    char *end = text + strlen(text);
    char *word = end;
    while (word > text && !strchr(BLANKS ",;", word[-1]))
        word--;
    *before = word > text ? text : end;
    if (word > text)
        word[-1] = '\0';
    return word;
}

/* A key is the word before an '=', and its value runs up to the next key, so it may hold blanks. */
static bool parse_rule(char *line, struct pgs_rule *rule, struct pgs_error *error)
{
    *rule = (struct pgs_rule){.min_ranks = 1, .max_ranks = INT_MAX, .max_bytes = SIZE_MAX};
    unsigned seen = 0;
    for (char *key = NULL; line;) {
        char *value = strsep(&line, "=");
        char *next_key = line ? cut_last_word(value, &value) : NULL;
        if (!(key ? parse_pair(key, trim(value), rule, &seen, error)
                  : parse_colls(value, rule, error)))
            return false;
        key = next_key;
    }
    return rule->algorithm || pgs_fail(error, PGS_ERR_INVALID, "the rule lacks algorithm=NAME");
}

static bool parse_header(char *line, struct pgs_error *error)
{
    char *name = NULL;
    size_t format = 0;
    replace(line, '=', ' ');
    const char *number = cut_last_word(line, &name);
    if (!pgs_is_word(name, PGS_TUNING_MAGIC) || !pgs_parse_number(number, &format) || format == 0)
        return pgs_fail(error, PGS_ERR_INVALID, "a tuning file starts with '%s %d'",
                        PGS_TUNING_MAGIC, PGS_TUNING_FORMAT);
    return format <= PGS_TUNING_FORMAT ||
           pgs_fail(
               error, PGS_ERR_INVALID,
               "format %zu needs a newer pgshim than %s; pgshim-bench --tune writes a new file",
               format, PACKAGE_VERSION);
}

/* The bytes of what editors and web pages put in place of a blank or a dash, or else 0. A byte
 * order mark counts anywhere, because files get joined. */
static size_t look_alike(const char *at, const char *end, char *plain)
{
    static const struct {
        const char *utf8;
        char plain;
    } forms[] = {
        {"\xEF\xBB\xBF", ' '}, {"\xC2\xA0", ' '}, {"\xE2\x80\x8B", ' '}, {"\xE2\x80\x93", '-'}};
    for (size_t i = 0; i < PGS_COUNT_OF(forms); i++) {
        size_t length = strlen(forms[i].utf8);
        if (length <= (size_t)(end - at) && memcmp(at, forms[i].utf8, length) == 0) {
            *plain = forms[i].plain;
            return length;
        }
    }
    return 0;
}

/* Copies a line without its comment, as printable ASCII. */
static bool copy_line(char line[LONGEST_LINE], const char *at, const char *end,
                      struct pgs_error *error)
{
    size_t length = 0;
    while (at < end && *at != '#') {
        char c = *at;
        at += pgs_max(look_alike(at, end, &c), 1);
        if (c != '\t' && (c < ' ' || c > '~'))
            return pgs_fail(error, PGS_ERR_INVALID, "the byte 0x%02X is not plain text",
                            (unsigned char)c);
        if (length == LONGEST_LINE - 1)
            return pgs_fail(error, PGS_ERR_INVALID, "it is over %d bytes long", LONGEST_LINE - 1);
        line[length++] = c;
    }
    line[length] = '\0';
    return true;
}

static bool parse_line(struct pgs_tuning *tuning, const char *at, const char *end, bool *has_header,
                       struct pgs_error *error)
{
    char line[LONGEST_LINE];
    if (!copy_line(line, at, end, error))
        return false;
    if (pgs_is_word(line, ""))
        return true;
    if (!*has_header) {
        *has_header = true;
        return parse_header(line, error);
    }
    if (tuning->count == PGS_TUNING_RULES)
        return pgs_fail(error, PGS_ERR_INVALID, "a file holds at most %d rules", PGS_TUNING_RULES);
    return parse_rule(line, &tuning->rules[tuning->count++], error);
}

bool pgs_tuning_parse(struct pgs_tuning *tuning, struct pgs_error *error)
{
    const char *at = tuning->text;
    const char *end = at + tuning->length;
    bool has_header = false;
    tuning->count = 0;
    for (int number = 1; at < end; number++) {
        const char *line = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        if (!parse_line(tuning, line, at, &has_header, error)) {
            tuning->count = 0;
            return pgs_fail(error, PGS_ERR_INVALID, "tuning file %s, line %d: %s", tuning->path,
                            number, error->text);
        }
        if (at < end && *at == '\r')
            at++;
        if (at < end && *at == '\n')
            at++;
    }
    return has_header ||
           pgs_fail(error, PGS_ERR_INVALID, "tuning file %s is empty: it needs the line '%s %d'",
                    tuning->path, PGS_TUNING_MAGIC, PGS_TUNING_FORMAT);
}
