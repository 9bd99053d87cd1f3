/* The lock, the log and injected failures. */
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/standin/inside.h"

struct standin_log standin_totals;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

static struct {
    char function[64];
    size_t countdown;
    const char *failed;
} plan;

int standin_lock(void)
{
    if (depth == 0)
        pthread_mutex_lock(&lock);
    return ++depth;
}

void standin_unlock(const int *held)
{
    depth = *held - 1;
    if (depth == 0)
        pthread_mutex_unlock(&lock);
}

void standin_pause(void)
{
    pthread_mutex_unlock(&lock);
    sched_yield();
    pthread_mutex_lock(&lock);
}

/* The header's macros add a version to many names. */
static bool is_named(const char *function, const char *name)
{
    size_t length = strlen(name);
    return strncmp(function, name, length) == 0 && (!function[length] || function[length] == '_');
}

bool standin_must_fail(const char *function)
{
    const char *always = getenv("STANDIN_FAIL");
    if (always && is_named(function, always))
        return true;
    if (plan.countdown == 0 || (plan.function[0] && !is_named(function, plan.function)) ||
        --plan.countdown > 0)
        return false;
    plan.failed = function;
    return true;
}

void standin_fail(const char *function, size_t nth)
{
    LOCKED;
    snprintf(plan.function, sizeof plan.function, "%s", function ? function : "");
    plan.countdown = nth;
    plan.failed = NULL;
}

const char *standin_failed(void)
{
    LOCKED;
    return plan.failed;
}

void standin_read_log(struct standin_log *log)
{
    LOCKED;
    *log = standin_totals;
}

void standin_misuse(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "stand-in misused: %s\n", text);
    abort();
}

void *standin_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        standin_misuse("out of memory");
    return memory;
}
