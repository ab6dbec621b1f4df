# Folding and flame graphs, against tools that only read the same files. flamegraph.pl is compared
# if it is on PATH.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

# compare_times LABEL MAX SECONDS PEER PEER_SECONDS
compare_times() {
    print_row "$1" "$3" s
    print_row "  $4" "$5" s
    print_row "  ratio" "$(calculate "$3 / $5")" "" "$2"
}

get_megabytes() {
    echo "$(($(stat -c %s "$1") / 1000000)) MB"
}

print_heading "Profiles"
generate_profile P 213000 >"$work/text.prof"
# shellcheck disable=SC2016
compare_times "fold, -P report of $(get_megabytes "$work/text.prof")" 1 \
    "$(measure_seconds "$HEAPVIS" fold "$work/text.prof")" \
    "mawk '{s+=\$NF}'" "$(measure_seconds mawk '{s+=$NF}' "$work/text.prof")"
print_row "tree, the same report" "$(measure_seconds "$HEAPVIS" tree "$work/text.prof")" s

small=$(measure_peak_mb "$HEAPVIS" fold "$work/text.prof")
print_row "fold, peak memory for that report" "$small" MB
print_row "fold, peak memory for ten times as much" \
    "$(generate_profile P 2130000 | measure_peak_mb "$HEAPVIS" fold)" MB "$(calculate "$small * 10")"

generate_profile json 675000 >"$work/json.prof"
compare_times "fold, -pj report of $(get_megabytes "$work/json.prof")" 0.5 \
    "$(measure_seconds "$HEAPVIS" fold "$work/json.prof")" \
    "jq empty" "$(RUNS=3 measure_seconds jq empty "$work/json.prof")"

generate_profile folded 100000 >"$work/stacks.folded"
for format in png html speedscope svg; do
    ours=$(measure_seconds "$HEAPVIS" flame "$work/stacks.folded" --format $format)
    print_row "flame, 100,000 stacks, $format" "$ours" s
done
if command -v flamegraph.pl >/dev/null; then
    theirs=$(RUNS=1 measure_seconds flamegraph.pl "$work/stacks.folded")
    print_row "  flamegraph.pl" "$theirs" s
    print_row "  ratio" "$(calculate "$ours / $theirs")" "" 0.5
else
    echo "  flamegraph.pl is not on PATH, so it is not compared"
fi
