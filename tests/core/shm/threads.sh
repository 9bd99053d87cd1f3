#!/bin/bash
# Ranks as threads. In a build with ThreadSanitizer (make check-tsan) this checks the memory
# orderings, and shows that the sanitizer would notice a weaker one.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=(timeout "$TEST_TIMEOUT" "$TEST_BUILDDIR/tests/core/shm/threads")

if [[ $(ldd "${program[-1]}") == *libtsan* ]]; then
    export TSAN_OPTIONS=halt_on_error=1
    with_fixed_addresses program
    for bits in 32 64; do
        fails "${program[@]}" --relaxed=$bits
        output_has 'ThreadSanitizer: data race'
    done
fi
succeeds "${program[@]}"
