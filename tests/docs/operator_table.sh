#!/usr/bin/env bash
# Checks that docs/operators.md ends with the table that the program $1 prints. With --update as $2, makes it so.
set -euo pipefail

page=docs/operators.md
current=$(sed '/^| Operator | Signature |/,$d' "$page" && "$1")
if [[ ${2-} == --update ]]; then
    printf '%s\n' "$current" >"$page"
elif ! diff "$page" - <<<"$current"; then
    echo "$page is out of date: run $0 $1 --update" >&2
    exit 1
fi
