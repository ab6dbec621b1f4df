#!/bin/bash
# Usage: draw.sh PROGRAM FILE... [-- OPTION...]
# Starts an example, and has heapvis draw the roots that it prints into each FILE.
set -euo pipefail

coproc example { exec "$1"; }
shift
command=("${HEAPVIS:-build/heapvis}")
while read -r -u "${example[0]}" key value && [ "$key" != ready ]; do
    command+=("--$key" "$value")
done

files=()
for (( ; $#; )); do
    [ "$1" != -- ] || { shift && break; }
    files+=("$1")
    shift
done
for file in "${files[@]}"; do
    echo "${command[*]} -o $file${*:+ $*}"
    "${command[@]}" -o "$file" "$@"
done
# The example ends when this script does, since its input closes.
