#!/usr/bin/env bash
# Fails unless the suites in the folder $1 assert that every rule fires, and that every guard declines.
set -euo pipefail
source tests/guards/ledger.sh
export LC_ALL=C

ledgers=$1/ledgers
write_ledgers "$1" "$ledgers"
if grep -qrx skipped "$ledgers"; then
    echo "Skipped: some rules need tuned kernels."
    exit 77
fi

# The field $2 of the lines that start with $1.
asserted() {
    grep -rh "^$1" "$ledgers" | cut -f "$2" | sort -u
}

problems() {
    rule_names | sort -u | comm -23 - <(asserted fired 2) | sed 's/^/no test asserts that this rule fires: /'
    guard_reasons | sort -u | comm -23 - <(asserted declined 3) | sed 's/^/no test asserts this reason: /'
    guard_reasons | sort | uniq -d | sed 's/^/two guards give this reason: /'
    [[ $(cat graph/rewrites/*.c | grep -c 'decline(') == $(guard_reasons | wc -l) ]] ||
        echo 'a guard does not have the form: return decline(m, "one literal");'
}

! problems | grep . || exit 1
echo "$(rule_names | wc -l) rules fire, and $(guard_reasons | wc -l) guards decline."
