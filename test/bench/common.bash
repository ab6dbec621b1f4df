# What the benchmarks share. They run from the project root, through `make bench`.
set -euo pipefail
export LC_ALL=C.UTF-8

work=$(mktemp -d)
# shellcheck disable=SC2034 # The benchmarks run the programs that lie beside the command.
tools=$(dirname "$HEAPVIS")
target_pid=
trap 'stop_target; rm -rf "$work"' EXIT

# build_program WAY/NAME: builds a Haskell program, and prints its path.
build_program() {
    MAKEFLAGS='' make -srf mk/programs.mk "$PROGRAMS/$1" >&2
    echo "$PROGRAMS/$1"
}

# start_target COMMAND...: starts it, and waits for the line "ready". Sets target_pid, and leaves
# the lines before that in $work/startup_output.
start_target() {
    stop_target
    mkfifo "$work/in" "$work/out"
    "$@" <"$work/in" >"$work/out" &
    target_pid=$!
    exec {target_in}>"$work/in" {target_out}<"$work/out"
    local line
    while read -r -u "$target_out" line && [ "$line" != ready ]; do
        echo "$line"
    done >"$work/startup_output"
}

# send_line LINE: sends the target a line, and prints its response.
send_line() {
    local line
    echo "$1" >&"$target_in"
    read -r -u "$target_out" line
    echo "$line"
}

stop_target() {
    [ -n "$target_pid" ] || return 0
    kill "$target_pid" 2>/dev/null || true
    exec {target_in}>&- {target_out}<&-
    wait "$target_pid" 2>/dev/null || true
    rm -f "$work/in" "$work/out"
    target_pid=
}

compute_median() {
    sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

# measure_seconds COMMAND...: the median wall time of $RUNS runs.
measure_seconds() {
    local start run
    for ((run = 0; run < ${RUNS:-5}; run++)); do
        start=$EPOCHREALTIME
        "$@" >/dev/null 2>"$work/errors" || { cat "$work/errors" >&2 && exit 1; }
        calculate "$EPOCHREALTIME - $start"
    done | compute_median
}

# These three are of the target, which is Big.hs.
measure_collection_seconds() {
    local run
    for ((run = 0; run < 3; run++)); do send_line gc; done | compute_median
}

# measure_stop_seconds [OPTION...]: the longest gap in the target's own clock during a census.
# shellcheck disable=SC2120 # Most benchmarks pass no options.
measure_stop_seconds() {
    local run
    for ((run = 0; run < ${RUNS:-5}; run++)); do
        send_line watch >/dev/null
        "$HEAPVIS" census --pid "$target_pid" "$@" >/dev/null
        send_line enough
    done | compute_median
}

get_closure_count() {
    "$HEAPVIS" info --pid "$target_pid" --json | jq .closures
}

# measure_peak_mb COMMAND...: its peak resident memory.
measure_peak_mb() {
    /usr/bin/time -f %M -o "$work/peak" "$@" >/dev/null 2>&1
    calculate "$(cat "$work/peak") * 1024 / 1e6"
}

# generate_profile FORMAT ROWS
generate_profile() {
    mawk -v format="$1" -v rows="$2" -f test/bench/profiles.awk
}

calculate() {
    awk "BEGIN { printf \"%.6g\n\", $1 }"
}

print_heading() {
    printf '\n%s\n' "$1"
}

# print_row LABEL VALUE UNIT [MAX]: prints a figure, and whether it is within MAX.
print_row() {
    local result=
    if [ $# -gt 3 ]; then
        result="at most $4: $([ "$(calculate "($2 <= $4)")" = 1 ] && echo ok || echo MISSED)"
    fi
    printf '  %-58s %10.3f %-12s %s\n' "$1" "$2" "$3" "$result"
}

# print_rows UNIT [MAX]: the same for lines of a label, a tab and a value.
print_rows() {
    local label value
    while IFS=$'\t' read -r label value; do print_row "$label" "$value" "$@"; done
}
