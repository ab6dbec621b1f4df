#!/bin/bash
# Every heap command on every source, on a varied heap. SIZES are in closures, and SOURCES picks
# some of the columns.
source test/bench/common.bash

stub=$tools/mock-stub

commands=(
    info roots census thunks "census --by children" types dups threads
    "find con:Paid" "find string:topic" "retainers --where con:Paid" dominators report
    "flame -o $work/flame.svg" "snapshot -o $work/copy.hvs"
    "--root con:Service" "--root con:Service -o $work/picture.svg"
)

read -ra sources <<<"${SOURCES:-process core hvs ghc-debug socket}"

is_selected() {
    [[ " ${sources[*]} " == *" $1 "* ]]
}

# report_column NAME SOURCE...: times each command on one source.
report_column() {
    local command words
    is_selected "$1" || return 0
    echo "$1" >"$work/$1.column"
    for command in "${commands[@]}"; do
        read -ra words <<<"$command"
        RUNS=${RUNS:-3} measure_seconds "$HEAPVIS" "${words[@]}" "${@:2}" | xargs printf '%.3f\n'
    done >>"$work/$1.column"
}

for size in ${SIZES:-100000 10000000}; do
    start_target "$(build_program plain/Big)" varied "$size" +RTS -I0
    print_heading "Seconds on a varied heap of $(get_closure_count) closures"
    print_row 'One major collection' "$(measure_collection_seconds)" s
    report_column process --pid "$target_pid"
    "$HEAPVIS" snapshot --pid "$target_pid" -o "$work/heap.hvs" 2>/dev/null
    core=$work/core.$target_pid
    if is_selected core; then gcore -o "$work/core" "$target_pid" >/dev/null 2>&1; fi
    stop_target

    report_column core "$core"
    rm -f "$core"
    report_column hvs "$work/heap.hvs"
    "$stub" --file "$work/heap.hvs" --export "$work/heap.ghc-debug"
    report_column ghc-debug "$work/heap.ghc-debug"
    if is_selected socket; then
        start_target "$stub" --file "$work/heap.hvs" --listen "$work/socket.$size"
        report_column socket --socket "$work/socket.$size"
    fi

    files=("${sources[@]/#/$work/}")
    printf '%s\n' '' "${commands[@]//$work\//}" | paste - "${files[@]/%/.column}" |
        awk -F '\t' '{ printf "  %-36s", $1; for (i = 2; i <= NF; i++) printf "%10s", $i; print "" }'
done
