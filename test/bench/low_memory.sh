#!/bin/bash
# Whole commands with --max-memory at half the live heap, against the same commands without it.
# SHAPES are those of Big.hs, and SIZES are in closures. If CGROUP is the directory of a control
# group with the memory controller, each command also runs in a new child of it that has the limit.
source test/bench/common.bash

# run_in_cgroup BYTES COMMAND...
run_in_cgroup() {
    local group=$CGROUP/heapvis-bench-$$ limit_file=memory.max status=0
    mkdir "$group"
    [ -e "$group/$limit_file" ] || limit_file=memory.limit_in_bytes
    echo "$1" >"$group/$limit_file"
    (echo "$BASHPID" >"$group/cgroup.procs" && exec "${@:2}") || status=$?
    rmdir "$group"
    return "$status"
}

for size in ${SIZES:-10000000}; do
    for shape in ${SHAPES:-accounts varied}; do
        start_target "$(build_program plain/Big)" "$shape" "$size"
        limit=$("$HEAPVIS" info --pid "$target_pid" --json | jq '.live_bytes / 2 | floor')
        print_heading "$shape, $(get_closure_count) closures, limited to $((limit / 1000000)) MB"
        stopped=$(measure_stop_seconds --max-memory "$limit")
        print_row 'the target is stopped for' \
            "$(calculate "$stopped / $(measure_collection_seconds)")" collections 0.25
        for name in ${COMMANDS:-census types dominators dups report}; do
            command=("$HEAPVIS" "$name" --pid "$target_pid")
            unlimited=$(measure_seconds "${command[@]}")
            [ -z "${CGROUP-}" ] ||
                confined=$(measure_seconds run_in_cgroup "$limit" "${command[@]}")
            command+=(--max-memory "$limit")
            print_row "$name ($unlimited s without the limit)" \
                "$(calculate "$(measure_seconds "${command[@]}") / $unlimited")" 'x time' 4
            print_row '  peak memory' \
                "$(calculate "$(measure_peak_mb "${command[@]}") * 1e6 / $limit")" 'x limit' 1
            [ -z "${CGROUP-}" ] ||
                print_row '  in a control group' "$(calculate "$confined / $unlimited")" 'x time' 4
        done
    done
done
