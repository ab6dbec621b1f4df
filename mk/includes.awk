# Checks the #include lines of the C files that it is given:
#   - a directory includes only those before it in `order`;
#   - the command, the C examples and the public headers use only public headers;
#   - the libraries that draw are included only in render/;
#   - the host's register layouts are never included, since src/arch describes the target's.

BEGIN {
    order = "base arch model target ghc heap view export analysis profile render session cli"
    for (i = split(order, directories); i > 0; i--)
        rank[directories[i]] = i
}

function report_violation(reason) {
    printf "%s:%d: %s: %s\n", FILENAME, FNR, header, reason
    failed = 1
}

FILENAME !~ /^test\// && $1 == "#include" {
    header = $2
    split(FILENAME, path, "/")
    here = path[1] == "src" ? path[2] : path[1]
    there = substr(header, 2, index(header, "/") - 2)

    if (header ~ /^<(cairo|pango|cgraph|gv|graphviz|png)/ && here != "render")
        report_violation("only render/ may include this")
    else if (header ~ /^<sys\/(user|reg|procfs)\.h>/)
        report_violation("read registers through \"arch/cpu.h\"")
    else if (header !~ /^"/)
        next
    else if (here == "include" || here == "examples" || (here == "cli" && there != "cli"))
        report_violation("only <heapvis/...> may be included here")
    else if (!(there in rank) || header ~ /\.\./)
        report_violation("name it from src/ or from the top, as in \"view/map/map.h\"")
    else if (rank[there] > rank[here])
        report_violation(here " comes before " there " in: " order)
}

END { exit failed }
