#include "tests/support/options.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/suite.h"

enum {
    MOST_OPTIONS = 16
};

static struct {
    const char *text; /* without the dashes */
    atomic_bool used;
} options[MOST_OPTIONS];
static int count;

/* glibc gives a constructor the arguments of main. */
__attribute__((constructor)) static void collect_options(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], "--", 2) == 0) {
            ck_assert_msg(count < MOST_OPTIONS, "more than %d options", MOST_OPTIONS);
            options[count++].text = argv[i] + 2;
        }
}

const char *test_option(const char *name)
{
    const char *value = NULL;
    size_t length = strlen(name);
    for (int i = 0; i < count; i++) {
        const char *text = options[i].text;
        if (strcspn(text, "=") == length && strncmp(text, name, length) == 0) {
            value = text + length + (text[length] == '=');
            /* Relaxed, so that asking hides no race from ThreadSanitizer. */
            atomic_store_explicit(&options[i].used, true, memory_order_relaxed);
        }
    }
    return value;
}

long test_number(const char *name, long otherwise)
{
    const char *text = test_option(name);
    if (!text)
        return otherwise;
    char *end;
    long number = strtol(text, &end, 10);
    ck_assert_msg(end != text && !*end, "--%s needs a whole number, not '%s'", name, text);
    return number;
}

const char *test_expected_path(bool is_ragged)
{
    const char *path = test_option("path"), *ragged = test_option("ragged-path");
    if (is_ragged && ragged)
        path = ragged;
    if (!path)
        return "shm";
    return strcmp(path, "any") == 0 ? NULL : path;
}

const char *test_message_path(void)
{
    const char *path = test_option("message-path"), *collectives = test_expected_path(false);
    if (path || !collectives)
        return path && strcmp(path, "any") != 0 ? path : NULL;
    bool by_host = strcmp(collectives, "host") == 0 || strcmp(collectives, "multi-node") == 0;
    return by_host || test_size == 1 ? "host" : "shm";
}

void test_assert_options_used(void)
{
    test_option("message-path");
    test_expected_path(false);
    for (int i = 0; i < count; i++)
        ck_assert_msg(options[i].used, "no test that ran takes the option --%s", options[i].text);
}
