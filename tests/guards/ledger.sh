# Sourced in the project's root: the rules and guards that the sources have, and those that the suites assert.

rule_names() {
    sed -n '/^const rewrite_rule /,/^};/p' graph/rewrites/*.c | grep -oP '^    \{"\K[^"]+'
}

guard_reasons() {
    grep -zohP 'return decline\(\s*m,\s*"\K[^"]+(?="\);)' graph/rewrites/*.c | tr '\0' '\n'
}

rule_suites() {
    grep -l 'tests/support/rules.h' tests/*/test_*.c | sed -E 's|tests/(.*)/test_(.*)\.c|\1_\2|'
}

# Runs those suites from the folder $1. Each writes the file $2/SUITE, with the lines that tests/support/rules.h names.
write_ledgers() {
    local suite
    rm -rf "$2"
    mkdir -p "$2"
    for suite in $(rule_suites); do
        CLIKA_TEST_LEDGER=$2/$suite "$1/$suite" &>/dev/null || echo "$suite fails" >&2
    done
}
