#!/bin/bash
# Drawing: whole commands on a running program, beside dot on one node for each closure.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

start_target "$(build_program plain/Drawn)"

get_startup_value() {
    sed -n "s/^$1 //p" "$work/startup_output"
}

# get_command NAME OPTION...: sets `draw` to the command that draws that root.
get_command() {
    draw=("$HEAPVIS" --pid "$target_pid" --root "$1=$(get_startup_value "$1")" "${@:2}")
}

report_picture() {
    get_command "$1" -o "$work/picture.svg"
    print_row "$2" "$(measure_seconds "${draw[@]}")" s 1
}

compare_with_dot() {
    { echo 'digraph {' && get_startup_value "$1.dot" && echo '}'; } >"$work/graph.dot"
    get_command "$1" --max-nodes 1000 -o "$work/picture.svg"
    local ours theirs
    ours=$(measure_seconds "${draw[@]}")
    theirs=$(measure_seconds dot -Tsvg "$work/graph.dot")
    print_row "$2: heapvis" "$ours" s
    print_row "$2: dot" "$theirs" s
    print_row "$2: heapvis against dot" "$(calculate "$ours / $theirs")" times 0.5
}

report_text_scaling() {
    local small large small_mb large_mb
    get_command "${1}100k" --max-nodes 1000000
    small=$(measure_seconds "${draw[@]}") small_mb=$(measure_peak_mb "${draw[@]}")
    get_command "${1}1m" --max-nodes 1000000
    large=$(measure_seconds "${draw[@]}") large_mb=$(measure_peak_mb "${draw[@]}")
    print_row "$2 of 1 million closures" "$large" s 1
    print_row "$2: time against 100,000" "$(calculate "$large / $small")" times 12
    print_row "$2: memory against 100,000" "$(calculate "$large_mb / $small_mb")" times 12
}

print_heading "An SVG with default options"
report_picture ring "A doubly linked ring of 100,000"
report_picture fan "200 cells that point at one value"
report_picture long "A list of 2 million"
report_picture wide "A Map of 100,000 strings"
report_picture tangle "150 closures with 600 scattered pointers"
report_picture strings "150 strings of 10,000 characters"

get_command wide --compact --width 240pt -o "$work/picture.svg"
print_row "A Map of 100,000 strings, fitted to 240 pt" "$(measure_seconds "${draw[@]}")" s 1

print_heading "An SVG of 1,000 closures"
compare_with_dot map Map
compare_with_dot list List

# report_shape_scaling LABEL SHAPE SIZE EXTENSION: all of a structure, against a tenth of that size.
report_shape_scaling() {
    local size seconds=() megabytes=()
    for size in $(($3 / 10)) "$3"; do
        start_target "$sized" "$2" "$size" +RTS -I0
        draw=("$HEAPVIS" --pid "$target_pid" --root "$(get_startup_value root)" --max-nodes 1000000
            -o "$work/picture.$4")
        seconds+=("$(RUNS=3 measure_seconds "${draw[@]}")") megabytes+=("$(measure_peak_mb "${draw[@]}")")
    done
    print_row "$1, as $4" "${seconds[1]}" s
    print_row "  time against a tenth of the size" "$(calculate "${seconds[1]} / ${seconds[0]}")" times 12
    print_row "  memory against that" "$(calculate "${megabytes[1]} / ${megabytes[0]}")" times 12
}

print_heading "Text forms"
report_text_scaling list List
report_text_scaling map Map
get_command doubles --max-nodes 1000000
print_row "List of 1 million closures, half of them Doubles" "$(measure_seconds "${draw[@]}")" s 1

sized=$(build_program plain/Sized)
print_heading "Whole structures"
report_shape_scaling "A ring of 8,000 cells" ring 8000 svg
report_shape_scaling "A doubly linked ring of 8,000" doubly-linked-ring 8000 svg
report_shape_scaling "A ring of 1,000 cells with two IORefs each" mutable-ring 1000 svg
report_shape_scaling "An MVar with 200,000 waiters" waiters 200000 txt
report_shape_scaling "The same" waiters 200000 dot
