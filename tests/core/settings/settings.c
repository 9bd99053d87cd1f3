/* The spellings of values, and the table of settings. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/settings/settings.h"
#include "core/settings/values.h"
#include "tests/support/suite.h"

#define ENVIRONMENT(...) ((char *const[]){__VA_ARGS__, NULL})

START_TEST(sizes_read_as_people_type_them)
{
    static const char *const same[] = {"65536", "65536B", "64K",   "64k",     "64KB",
                                       "64KiB", "64 kib", " 64K ", "64K\r\n", "0.0625M"};
    static const char *const wrong[] = {
        "", "K", "-1", "1.5", "64X", "6 4", "0x10", "64KiBs", "16777216T", "18446744073709551616"};
    for (size_t i = 0; i < PGS_COUNT_OF(same); i++) {
        size_t bytes = 0;
        ck_assert_msg(pgs_parse_bytes(same[i], &bytes) && bytes == 65536, "'%s'", same[i]);
    }
    for (size_t i = 0; i < PGS_COUNT_OF(wrong); i++) {
        size_t bytes = 7;
        ck_assert_msg(!pgs_parse_bytes(wrong[i], &bytes) && bytes == 7, "'%s'", wrong[i]);
    }
}
END_TEST

START_TEST(times_read_as_people_type_them)
{
    static const char *const same[] = {"90",  "90.0",   "90.",     "90s",  "90 S",
                                       "9e1", "1.5min", "90000ms", ".025h"};
    static const char *const wrong[] = {"", ".", "-1", "1,5", "nan", "inf", "1e", "1e99", "5 days"};
    double seconds = 0;
    char text[PGS_VALUE_TEXT];
    for (size_t i = 0; i < PGS_COUNT_OF(same); i++) {
        ck_assert_msg(pgs_parse_seconds(same[i], &seconds), "'%s'", same[i]);
        ck_assert_str_eq(pgs_format_seconds(seconds, text), "90");
    }
    for (size_t i = 0; i < PGS_COUNT_OF(wrong); i++)
        ck_assert_msg(!pgs_parse_seconds(wrong[i], &seconds), "'%s'", wrong[i]);
    ck_assert_str_eq(pgs_format_seconds(0, text), "0");
    ck_assert_str_eq(pgs_format_seconds(0.25, text), "0.25");
}
END_TEST

/* pgshim-info relies on this to tell which settings were changed. */
START_TEST(every_default_prints_as_the_table_has_it)
{
    struct pgs_settings settings;
    struct pgs_error error;
    char text[PGS_SETTING_TEXT];
    ck_assert(pgs_settings_read(&settings, NULL, &error));
    for (const struct pgs_setting *setting = pgs_setting_table; setting->name; setting++)
        ck_assert_str_eq(pgs_setting_value(setting, &settings, text), setting->preset);
}
END_TEST

START_TEST(spelling_is_forgiving)
{
    struct pgs_settings settings;
    struct pgs_error error;
    ck_assert(pgs_settings_read(
        &settings,
        ENVIRONMENT("PGSHIM_REPORT_JSON=a=b", "PGSHIM_REPORT=Yes", "PGSHIM_SINGLE_COPY=OFF",
                    "PGSHIM_POLITE=1", "PGSHIM_ISA=AVX2", "PGSHIM_SHM_LIMIT=", "PGSHIM_CHUNK=4k"),
        &error));
    ck_assert(settings.report && !settings.single_copy);
    ck_assert_str_eq(settings.report_json, "a=b");
    ck_assert_int_eq(settings.polite, PGS_SWITCH_ON);
    ck_assert_int_eq(settings.isa, PGS_ISA_AVX2);
    ck_assert_uint_gt(settings.shm_limit, 0);
    ck_assert_uint_eq(settings.chunk, 4096);
}
END_TEST

START_TEST(bad_values_are_all_named_and_the_rest_is_read)
{
    struct pgs_settings settings;
    struct pgs_error error;
    ck_assert(!pgs_settings_read(
        &settings, ENVIRONMENT("PGSHIM_POLITE=very", "PGSHIM_CHUNK=1T", "PGSHIM_REPORT=1"),
        &error));
    ck_assert_int_eq(error.code, PGS_ERR_INVALID);
    ck_assert(strstr(error.text, "PGSHIM_POLITE=very is not valid: it takes auto, off or on"));
    ck_assert(strstr(error.text, "PGSHIM_CHUNK=1T"));
    ck_assert(settings.report && settings.chunk == 0);
}
END_TEST

START_TEST(a_long_path_is_refused_and_not_cut)
{
    struct pgs_settings settings;
    struct pgs_error error;
    char entry[2 * PGS_SETTING_TEXT] = "PGSHIM_TRACE=";
    memset(entry + strlen(entry), 'x', PGS_SETTING_TEXT);
    ck_assert(!pgs_settings_read(&settings, ENVIRONMENT(entry), &error));
    ck_assert_str_eq(settings.trace, "");
}
END_TEST

START_TEST(only_values_differ_not_spellings)
{
    struct pgs_settings mine;
    struct pgs_settings theirs;
    struct pgs_error error;
    char text[200];
    pgs_settings_read(&mine, ENVIRONMENT("PGSHIM_CHUNK=4K", "PGSHIM_REPORT=on"), &error);
    pgs_settings_read(&theirs, ENVIRONMENT("PGSHIM_CHUNK=4096", "PGSHIM_REPORT=1"), &error);
    ck_assert(!pgs_settings_differ(&mine, &theirs, text, sizeof text));
    pgs_settings_read(&theirs, ENVIRONMENT("PGSHIM_CHUNK=32K"), &error);
    ck_assert(pgs_settings_differ(&mine, &theirs, text, sizeof text));
    ck_assert_str_eq(text, "PGSHIM_REPORT (1, not 0), PGSHIM_CHUNK (4KiB, not 32KiB)");
    ck_assert(pgs_settings_differ(&mine, &theirs, text, 8));
    ck_assert_str_eq(text, "PGSHIM_");
}
END_TEST

START_TEST(every_bad_line_gets_a_warning)
{
    char path[] = "settings-XXXXXX";
    char said[1000] = "";
    int ends[2];
    const int file = mkstemp(path);
    dprintf(file, "timeout=soon\n%02000d\r\nreport=1\nchunk=lots\n", 0);
    close(file);
    const int old_stderr = dup(STDERR_FILENO);
    ck_assert_int_eq(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    const bool good = pgs_settings_warn_of_file(path);
    dup2(old_stderr, STDERR_FILENO);
    unlink(path);
    ck_assert(!good && read(ends[0], said, sizeof said - 1) > 0);
    ck_assert_msg(strstr(said, "line 1: PGSHIM_TIMEOUT") && strstr(said, "line 2: the line is") &&
                      !strstr(said, "line 3") && strstr(said, "line 4: PGSHIM_CHUNK"),
                  "it said: %s", said);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("settings");
    TCase *tests = test_case(suite, "settings");
    tcase_add_test(tests, sizes_read_as_people_type_them);
    tcase_add_test(tests, times_read_as_people_type_them);
    tcase_add_test(tests, every_default_prints_as_the_table_has_it);
    tcase_add_test(tests, spelling_is_forgiving);
    tcase_add_test(tests, bad_values_are_all_named_and_the_rest_is_read);
    tcase_add_test(tests, a_long_path_is_refused_and_not_cut);
    tcase_add_test(tests, only_values_differ_not_spellings);
    tcase_add_test(tests, every_bad_line_gets_a_warning);
    return test_run(suite);
}
