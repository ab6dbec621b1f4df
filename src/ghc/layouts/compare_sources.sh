#!/bin/bash
# Prints what changed between two versions of GHC in the files that ghc_sources.txt lists, ignoring
# comments and white space. OLD and NEW are each a source directory, or a revision of REPOSITORY.
set -euo pipefail

usage='usage: compare_sources.sh REPOSITORY OLD NEW'
repository=${1:?$usage} old=${2:?$usage} new=${3:?$usage}

# print_file VERSION PATH fails if that version has no such file.
print_file() {
    if [[ -d $1 ]]; then cat "$1/$2"; else git -C "$repository" show "$1:$2"; fi 2>/dev/null
}

# print_code VERSION PATH prints nothing for a missing file.
print_code() {
    local comment='/\*.*?\*/|//[^\n]*'
    [[ $2 != *.hs ]] || comment='\{-(?!#).*?-\}|(?<!\S)--[^\n]*'
    { print_file "$1" "$2" || true; } | COMMENT=$comment perl -0777 -pe \
        's/("(?:\\.|[^"\\\n])*")|$ENV{COMMENT}/$1/gs; s/[ \t]+/ /g; s/ ?\n\s*/\n/g; s/^\s+//'
}

for version in "$old" "$new"; do
    print_file "$version" rts/Capability.h >/dev/null || {
        echo "$version is neither a source directory of GHC nor a revision of $repository" >&2
        exit 2
    }
done

file_count=0 changed_count=0
while read -r path dependents; do
    [[ $path != '#'* ]] || continue
    file_count=$((file_count + 1))
    if ! print_file "$new" "$path" >/dev/null; then
        changes="It is missing from $new."
    elif changes=$(diff -U2 <(print_code "$old" "$path") <(print_code "$new" "$path") | tail -n +3); then
        continue
    fi
    changed_count=$((changed_count + 1))
    printf '=== %s (check %s)\n%s\n\n' "$path" "${dependents// /, }" "$changes"
done <"$(dirname "$0")/ghc_sources.txt"
echo "$changed_count of $file_count files changed from $old to $new."
