/* The parser and the writer of tuning files. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "algos/select/tuning.h"
#include "tests/support/suite.h"
#include "tools/tuning_writer.h"

#define HEADER "pgshim-tuning 1\n"
#define RULE "allreduce,reduce_scatter ranks=2-8 bytes=0-64KiB multi-node=no algorithm=host"

static struct pgs_tuning tuning;
static struct pgs_error error;

static bool parse(const char *text)
{
    tuning.path = "site.conf";
    tuning.length = strlen(text);
    memcpy(tuning.text, text, tuning.length);
    return pgs_tuning_parse(&tuning, &error);
}

START_TEST(a_rule_has_these_members)
{
    ck_assert(parse(HEADER RULE "\nall ranks=16- bytes=1M crowded=yes algorithm=host"));
    ck_assert_uint_eq(tuning.count, 2);
    const struct pgs_rule *rule = tuning.rules;
    ck_assert(rule->colls == (PGS_COLL_BIT(PGS_ALLREDUCE) | PGS_COLL_BIT(PGS_REDUCE_SCATTER)));
    ck_assert(rule->min_ranks == 2 && rule->max_ranks == 8);
    ck_assert(rule->min_bytes == 0 && rule->max_bytes == 65536);
    ck_assert(rule->multi_node == PGS_WHEN_NO && rule->crowded == PGS_WHEN_ANY);
    ck_assert(rule->algorithm == &pgs_host_collective);
    rule++;
    ck_assert(rule->colls == PGS_COLL_BIT(PGS_COLLS) - 1);
    ck_assert(rule->min_ranks == 16 && rule->max_ranks == INT_MAX);
    ck_assert(rule->min_bytes == PGS_MIB && rule->max_bytes == PGS_MIB);
    ck_assert(rule->multi_node == PGS_WHEN_ANY && rule->crowded == PGS_WHEN_YES);
}
END_TEST

static const char *const edited[] = {
    "\xEF\xBB\xBFpgshim-tuning 1\r\n\r\n" RULE "\r\n",
    "# caf\xE9\rpgshim-tuning 1\r" RULE " # why",
    "\n \t\nPGSHIM-TUNING\t1 \n\n  ALLREDUCE, Reduce_Scatter\tRanks=2-8 BYTES=0-64k Multi-Node=NO "
    "Algorithm=HOST",
    HEADER "MPI_Allreduce MPI_Reduce_scatter algorithm = host, multi_node = 0, bytes = 0 - 64 KiB, "
           "ranks = 2 - 8",
    HEADER "allreduce,reduce-scatter\xC2\xA0ranks=2\xE2\x80\x93"
           "8 bytes=0-65536 multi-node=false crowded=any algorithm=host;",
};

START_TEST(an_edited_file_reads_the_same)
{
    char text[PGS_RULE_TEXT];
    ck_assert_msg(parse(edited[_i]), "%s", error.text);
    ck_assert_uint_eq(tuning.count, 1);
    ck_assert_str_eq(pgs_rule_text(tuning.rules, text), RULE);
}
END_TEST

static const struct {
    const char *text, *message;
} wrong[] = {
    {"", "site.conf is empty"},
    {"# nothing\n" RULE, "site.conf, line 2: a tuning file starts with 'pgshim-tuning 1'"},
    {"pgshim-tuning 2\n", "line 1: format 2 needs a newer pgshim"},
    {HEADER RULE "\r\n\r\nalreduce algorithm=host", "line 4: 'alreduce' is not a collective"},
    {HEADER "algorithm=host", "line 2: a rule starts with its collectives"},
    {HEADER "bcast bytes=4K", "line 2: the rule lacks algorithm="},
    {HEADER "bcast algorithm=quickest", "line 2: algorithm=quickest is not valid"},
    {HEADER "bcast algorithm=", "line 2: algorithm= is not valid"},
    {HEADER "bcast size=4 algorithm=host", "line 2: 'size' is not a key"},
    {HEADER "bcast bytes=8K-4K algorithm=host", "line 2: bytes=8K-4K is not valid"},
    {HEADER "bcast bytes=1,024 algorithm=host", "line 2: bytes=1,024 is not valid"},
    {HEADER "bcast ranks=-4 algorithm=host", "line 2: ranks=-4 is not valid"},
    {HEADER "bcast ranks=4294967298 algorithm=host", "line 2: ranks=4294967298 is not valid"},
    {HEADER "bcast ranks=2 ranks=4 algorithm=host", "line 2: ranks is given twice"},
    {HEADER "bcast\x1B algorithm=host", "line 2: the byte 0x1B is not plain text"},
};

START_TEST(a_wrong_line_is_reported_with_its_number)
{
    ck_assert(!parse(wrong[_i].text));
    ck_assert_msg(strstr(error.text, wrong[_i].message), "it said: %s", error.text);
    ck_assert_uint_eq(tuning.count, 0);
}
END_TEST

START_TEST(the_built_in_rules_survive_a_file)
{
    char path[] = "tuning-XXXXXX";
    ck_assert_int_eq(close(mkstemp(path)), 0);
    size_t count = pgs_built_in_rules.count;
    const struct pgs_rule *rules = pgs_built_in_rules.rules;
    bool survived = pgs_tuning_write(path, "two\nlines", rules, count, &error) &&
                    pgs_tuning_read(&tuning, path, &error);
    unlink(path);
    ck_assert_msg(survived, "%s", error.text);
    ck_assert_uint_eq(tuning.count, count);
    for (size_t i = 0; i < count; i++) {
        char texts[2][PGS_RULE_TEXT];
        ck_assert_str_eq(pgs_rule_text(&tuning.rules[i], texts[0]),
                         pgs_rule_text(&rules[i], texts[1]));
    }
}
END_TEST

START_TEST(a_replaced_file_keeps_its_mode)
{
    char path[] = "tuning-XXXXXX";
    struct stat file = {0};
    ck_assert_int_eq(close(mkstemp(path)), 0);
    bool replaced = chmod(path, 0604) == 0 && pgs_tuning_write(path, NULL, NULL, 0, &error) &&
                    stat(path, &file) == 0;
    unlink(path);
    ck_assert(replaced);
    ck_assert_uint_eq(file.st_mode & ACCESSPERMS, 0604);
}
END_TEST

START_TEST(a_bad_path_is_named)
{
    ck_assert(!pgs_tuning_write("no-such-directory/file", NULL, NULL, 0, &error));
    ck_assert(strstr(error.text, "no-such-directory/file: No such file"));
    ck_assert(!pgs_tuning_read(&tuning, ".", &error));
    ck_assert(strstr(error.text, "Is a directory"));
    ck_assert(!pgs_tuning_read(&tuning, "/dev/zero", &error));
    ck_assert(strstr(error.text, "too large"));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("tuning");
    TCase *tests = test_case(suite, "tuning");
    tcase_add_test(tests, a_rule_has_these_members);
    tcase_add_loop_test(tests, an_edited_file_reads_the_same, 0, PGS_COUNT_OF(edited));
    tcase_add_loop_test(tests, a_wrong_line_is_reported_with_its_number, 0, PGS_COUNT_OF(wrong));
    tcase_add_test(tests, the_built_in_rules_survive_a_file);
    tcase_add_test(tests, a_replaced_file_keeps_its_mode);
    tcase_add_test(tests, a_bad_path_is_named);
    return test_run(suite);
}
