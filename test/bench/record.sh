# What recording costs a program and how much of its peak it catches, beside +RTS -hT.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

phases=$(realpath "$(build_program stripped/Phases)")
top=$PWD
cd "$work"

# measure_times PREFIX...: the elapsed and CPU seconds of the program in $command by its runtime's
# clocks, which leave out what heapvis does after the program has exited.
measure_times() {
    "$@" "${command[@]}" +RTS "${rts_flags[@]}" -t -RTS >/dev/null 2>statistics || true
    local elapsed cpu
    elapsed=$(grep -Po '[0-9.]+(?= elapsed)' statistics | paste -sd +) || return
    cpu=$(grep -Po '[0-9.]+(?= (INIT|MUT|GC) )' statistics | paste -sd +)
    echo "$(calculate "$elapsed") $(calculate "$cpu")"
}

# The largest sample of the .hp file in the current directory.
read_profile_peak() {
    "$HEAPVIS" timeline ./*.hp --json | jq .peak_bytes
    rm ./*.hp
}

read_saved_peak() {
    "$HEAPVIS" census peak.hvs --json | jq .bytes
    rm peak.hvs
}

# The peak from a census every 20 ms. A program that was linked without -rtsopts, as Debian's
# ShellCheck is, refuses -hT; for that it is the runtime's maximum residency, a lower bound.
measure_reference_peak() {
    local rts_flags=(-hT -i0.02)
    if measure_times >/dev/null; then
        read_profile_peak
    else
        rts_flags=()
        measure_times >/dev/null
        grep -Po '[0-9]+(?= avg/max bytes residency)' statistics
    fi
}

# run_variant NAME: appends the times of one run to NAME.times, and the peak found to NAME.peaks.
run_variant() {
    local rts_flags=()
    case $1 in
    alone) measure_times ;;
    timeline) measure_times "$HEAPVIS" timeline -- ;;
    peak) measure_times "$HEAPVIS" timeline --peak peak.hvs -- && read_saved_peak >>peak.peaks ;;
    profile) rts_flags=(-hT) && measure_times && read_profile_peak >>profile.peaks ;;
    esac >>"$1.times" || true
}

# print_slowdown LABEL VARIANT [MAX]: medians over the rounds, each against the run alone of its
# round. On a shared machine the CPU time of equal runs varies by more than 10%. The time that the
# program is stopped or waits for a core does not, so that part is also given separately.
print_slowdown() {
    paste alone.times "$2.times" >pairs
    print_row "slowdown by $1" "$(awk '{ print 100 * ($3 / $1 - 1) }' pairs | compute_median)" % "${@:3}"
    print_row "  from time off the CPU" \
        "$(awk '{ print 100 * ($3 - $4 - ($1 - $2)) / $1 }' pairs | compute_median)" % "${@:3}"
}

# print_missed_peak VARIANT REFERENCE_BYTES [MAX]
print_missed_peak() {
    print_row "  share of the peak that it misses, worst run" \
        "$(calculate "100 - 100 * $(sort -g "$1.peaks" | head -1) / $2")" % "${@:3}"
}

# compare LABEL COMMAND...: each round runs every variant, and starts with a different one.
# WORKLOADS is a pattern that selects labels.
compare() {
    local label=$1 command=("${@:2}") rts_flags reference round offset
    local variants=(alone timeline peak profile)
    [[ $label =~ ${WORKLOADS:-.} ]] || return 0
    reference=$(measure_reference_peak)
    rm -f ./*.times ./*.peaks
    for ((round = 0; round < ${RUNS:-21}; round++)); do
        for offset in "${!variants[@]}"; do
            run_variant "${variants[(round + offset) % ${#variants[@]}]}"
        done
    done
    print_heading "Recording $label, with a peak of $(calculate "int($reference / 1e6)") MB"
    print_row "alone" "$(cut -d ' ' -f 1 alone.times | compute_median)" s
    print_slowdown timeline timeline 10
    print_slowdown "timeline --peak" peak 10
    print_missed_peak peak "$reference" 10
    if [ -s profile.times ]; then
        print_slowdown "+RTS -hT" profile
        print_missed_peak profile "$reference"
    fi
}

# The rounds of work that take this machine 0.7 s.
command=("$phases" work:50000) rts_flags=()
rounds=$(calculate "int(50000 * 0.7 / $(measure_times | cut -d ' ' -f 1))")
compare "a peak of 150 ms in 2 s" \
    "$phases" "work:$rounds" hold:1000000 spin:150 hold:0 "work:$rounds"
steps=()
for _ in {1..20}; do steps+=(add:25000 "work:$((rounds / 8))"); done
compare "growth until the exit" "$phases" "${steps[@]}"

cat "$top"/docs/*.md >input.md
compare pandoc pandoc input.md -o output.html
for _ in {1..30}; do cat "$top/test/bench/common.bash"; done >input.sh
compare ShellCheck shellcheck --shell=bash input.sh
compare GHC "$GHC" -v0 -O -fforce-recomp -c "$top/test/bench/Varied.hs" \
    -outputdir objects
