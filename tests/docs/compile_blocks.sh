#!/usr/bin/env bash
# compile_blocks.sh FOLDER LIBRARY_FOLDER COMPILER [FLAG...], from the project's root.
# Compiles each C block of the manual as a file of its own in FOLDER, and runs the README's.
set -euo pipefail

folder=$1
library=$2
compiler=("${@:3}" -std=c11 -Wall -Wextra -Wno-missing-field-initializers -Werror -Ispec/include)
rm -rf "$folder"
mkdir -p "$folder/docs"

awk -v folder="$folder" '
    /^```/ { block = "" }
    block { print > block }
    /^```c$/ {
        block = folder "/" FILENAME "-" FNR ".c"
        printf "#line %d \"%s\"\n", FNR + 1, FILENAME > block
    }' README.md docs/*.md

"${compiler[@]}" -fsyntax-only -D_GNU_SOURCE -I. "$folder"/docs/*.c
"${compiler[@]}" "$folder"/README.md-*.c -L"$library" -lclika -Wl,-rpath,"$library" -o "$folder/host"
"$folder/host"
