#!/bin/bash
# SQL: whole commands on a running program with a Map of records.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

closures=${CLOSURES:-10000000}
start_target "$(build_program plain/Big)" mixed "$closures"

# report_query LABEL MAX_SECONDS SQL: MAX_SECONDS may be empty.
report_query() {
    print_row "$1" "$(measure_seconds "$HEAPVIS" query --pid "$target_pid" "$3")" s ${2:+"$2"}
}

print_heading "SQL on $(get_closure_count) closures"
report_query "The capture alone" '' "select 1"
report_query "Count by key" 3 "select key, count(*) from closures group by key"
report_query "Sum of bytes by key" '' "select key, sum(bytes) from closures group by key"
report_query "Count by type" '' "select type, count(*) from closures group by type"
report_query "A field of a tenth of the closures" '' \
    "select avg(field(id, 2)) from closures where key = 'Main.Order'"
report_query "A field of a rare constructor" '' \
    "select field(id, 1) from closures where key = 'GHC.IO.Handle.Types.FileHandle'"
report_query "The referrers of a tenth of the closures" '' \
    "select count(*) from closures join edges on target_id = id where key = 'Main.Order'"
report_query "The ten largest retained sizes" '' \
    "select key, retained from closures order by retained desc limit 10"
