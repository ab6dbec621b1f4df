# Writes a seeded random profile: awk -v format=P|json|folded -v rows=N -f profiles.awk
#
# It is as deep as a large program's, 25 frames on average. No row's count or share is zero, so no
# row can be skipped. The totals come first, so the tree is grown twice.

function grow(printing,    row, depth, previous, id, ticks, bytes) {
    srand(1)
    for (row = 0; row < rows; row++) {
        previous = depth
        depth += row > 0
        while (depth > 1 && rand() < depth / 50)
            depth--
        id = row ? 1 + int(rand() ^ 3 * (CENTRES - 1)) : 0
        ticks = 1 + int(rand() ^ 8 * 50)
        bytes = 8 * (1 + int(rand() ^ 4 * 100000))
        if (!printing) {
            total_ticks += ticks
            total_bytes += bytes
        } else if (format == "P") {
            printf "%-90s %-30s %-50s %7d %11d  %5.1f  %5.1f   %5.1f  %5.1f  %5d %9d\n",
                sprintf("%" depth + length(label[id]) "s", label[id]), module[id], source[id], row,
                bytes / 24, 0.1, 0.1, 0.1, 0.1, ticks, bytes
        } else if (format == "json") {
            close_nodes(row ? previous - depth + 1 : 0)
            printf "%s{\"id\": %d, \"entries\": %d, \"alloc\": %d, \"ticks\": %d, \"children\": [",
                row && depth <= previous ? "," : "", id, bytes / 24, bytes, ticks
        } else {
            path[depth] = (depth ? path[depth - 1] ";" : "") module[id] "." label[id]
            print path[depth], ticks
        }
    }
    if (printing && format == "json")
        close_nodes(depth + 1)
}

function close_nodes(count) {
    while (count-- > 0)
        printf "]}\n"
}

BEGIN {
    CENTRES = 5000
    split("go insertWith parseExpression lookup render.\\ >>= foldl' $fShowTerm_$cshowsPrec", words)
    split("Main App.Server.Routes Data.Map.Internal GHC.Base Text.Parsec.Prim App.Types", modules)
    for (id = 0; id < CENTRES; id++) {
        label[id] = id ? words[1 + id % 8] id : "MAIN"
        module[id] = id ? modules[1 + id % 6] : "MAIN"
        source[id] = id ? "src/" module[id] ".hs:(" id ",1)-(" id + 9 ",40)" : "<built-in>"
    }
    grow(0)
    if (format == "P") {
        print "\tMon Jan  1 00:00 2024 Time and Allocation Profiling Report  (Final)\n"
        printf "\ttotal time  = 1.00 secs   (%.0f ticks @ 1000 us, 1 processor)\n", total_ticks
        printf "\ttotal alloc = %.0f bytes  (excludes profiling overheads)\n\n", total_bytes
        printf "%-90s %-30s %-50s %7s %11s  %%time %%alloc   %%time %%alloc  ticks     bytes\n\n",
            "COST CENTRE", "MODULE", "SRC", "no.", "entries"
    } else if (format == "json") {
        printf "{\n\"program\": \"app\",\n\"total_ticks\": %.0f,\n\"total_alloc\":%.0f,\n",
            total_ticks, total_bytes
        printf "\"cost_centres\": [\n"
        for (id = 0; id < CENTRES; id++) {
            name = label[id]
            gsub(/\\/, "&&", name)
            printf "%s{\"id\": %d, \"label\": \"%s\", \"module\": \"%s\", \"src_loc\": \"%s\", " \
                "\"is_caf\": false}", id ? ", " : "", id, name, module[id], source[id]
        }
        printf "],\n\"profile\": "
    }
    grow(1)
    if (format == "json")
        print "}"
}
