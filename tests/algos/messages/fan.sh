#!/bin/bash
# fan.sh [host]: messages from more peers than a receiver polls directly.
# shellcheck source=tests/algos/messages/lib.sh
. "$TEST_SRCDIR/tests/algos/messages/lib.sh"

reported 20 CK_RUN_CASE=fan "$semantics"
