#!/bin/bash
# Runs suites with each compiler that setup.sh installed in a directory, and reads each program there.
# It continues after a failure, and ends with a list of what passed. `make test-matrix` runs it.
set -uo pipefail
shopt -s nullglob

matrix_directory=$(realpath "${1:?usage: run.sh DIRECTORY SUITE...}")
shift
results=()

# check NAME COMMAND...
check() {
    local name=$1 result=passed
    shift
    "$@" || result=FAILED
    results+=("$result  $name")
}

for ghc in "$matrix_directory"/bin/ghc-*; do
    version=${ghc##*/ghc-}
    missing=
    [[ $version == 8.10.7 ]] && missing='profiled profiled-threaded' # conda-forge's lacks them.
    for suite in "$@"; do
        check "GHC $version: $suite" env MISSING_WAYS="$missing" \
            "${MAKE:-make}" -s "test-$suite" GHC="$ghc" PROGRAMS="${PROGRAMS:-build/programs}-$version"
    done
done

for pandoc in "$matrix_directory"/pandoc-[0-9]*; do
    for suite in live_bytes builtin_layouts; do
        check "${pandoc##*/}: $suite" env PANDOC="$pandoc/bin/pandoc" \
            "${BUILD:-build}/${suite}_test" '*pandoc*'
    done
done

for directory in "$matrix_directory"/{shellcheck,pandoc-crossref}-*; do
    name=${directory##*/}
    check "$name: packaged_programs" env PROGRAM_DIRECTORY="$directory/bin" \
        "${BUILD:-build}/packaged_programs_test" "test_${name:0:6}*"
done

printf '%s\n' "${results[@]}"
[[ ${#results[@]} -gt 0 && ${results[*]} != *FAILED* ]]
