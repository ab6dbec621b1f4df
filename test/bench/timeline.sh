# Reading .hp files and eventlogs, against hp2ps on the same file, and the size of the page.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

# generate_samples FORMAT MEGABYTES
generate_samples() {
    perl test/bench/samples.pl "$@"
}

print_heading "Timelines"
for format in hp eventlog; do
    generate_samples $format 100 >"$work/app.$format"
    seconds=$(measure_seconds "$HEAPVIS" timeline "$work/app.$format")
    print_row "timeline, 100 MB .$format (300 MB/s is 0.333 s)" "$seconds" s 0.333
    peak=$(measure_peak_mb "$HEAPVIS" timeline "$work/app.$format")
    print_row "  peak memory" "$peak" MB
    print_row "  peak memory for ten times as much" \
        "$(generate_samples $format 1000 | measure_peak_mb "$HEAPVIS" timeline -)" MB \
        "$(calculate "$peak * 1.5")"
done

ours=$(measure_seconds "$HEAPVIS" timeline "$work/app.hp" -o "$work/app.ps")
theirs=$(cd "$work" && RUNS=1 measure_seconds hp2ps -c app.hp)
print_row "timeline, 100 MB .hp to PostScript" "$ours" s
print_row "  hp2ps" "$theirs" s
print_row "  ratio" "$(calculate "$ours / $theirs")" "" 0.2

print_row "timeline, 100 MB .hp to a page" \
    "$(measure_seconds "$HEAPVIS" timeline "$work/app.hp" -o "$work/app.html")" s
print_row "  its size" "$(calculate "$(stat -c %s "$work/app.html") / 1e6")" MB 2
"$tools/bench-page" timeline "$work/app.html" | print_rows ms 1000
