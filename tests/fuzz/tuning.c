/* The input is a tuning file. It goes through a real file, so that the reader is covered too. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "algos/select/tuning.h"
#include "tests/fuzz/fuzz.h"
#include "tools/tuning_writer.h"

static struct pgs_tuning first, second;

static bool same(const struct pgs_rule *a, const struct pgs_rule *b)
{
    return a->colls == b->colls && a->min_ranks == b->min_ranks && a->max_ranks == b->max_ranks &&
           a->min_bytes == b->min_bytes && a->max_bytes == b->max_bytes &&
           a->multi_node == b->multi_node && a->crowded == b->crowded &&
           a->algorithm == b->algorithm;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("tuning", 0);
    require(file >= 0 && write(file, data, size) == (ssize_t)size, "the input can be stored");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    struct pgs_error error;
    if (pgs_tuning_read(&first, path, &error)) {
        require(pgs_tuning_write(path, NULL, first.rules, first.count, &error) &&
                    pgs_tuning_read(&second, path, &error) && first.count == second.count,
                "rules that were read can be written and read again");
        for (size_t i = 0; i < first.count; i++)
            require(same(&first.rules[i], &second.rules[i]), "they read back the same");
    } else {
        require(first.count == 0 && strstr(error.text, path), "an error names the file");
    }
    close(file);
    return 0;
}
