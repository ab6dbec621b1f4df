#include "view/text/source_form.h"

#include "ghc/ghci/breakpoint.h"
#include "target/process/process.h"
#include "view/text/expr_scope.h"

static constexpr size_t MAX_SOURCE_CHARACTERS = 100;

/* `file` comes from the target, so it is read only if it is inside `directory`. */
static char *resolve_in_directory(const char *directory, const char *file)
{
    g_autofree char *root = g_canonicalize_filename(directory, nullptr);
    g_autofree char *prefix =
        g_str_equal(root, "/") ? g_strdup(root) : g_strconcat(root, "/", nullptr);
    g_autofree char *path = g_canonicalize_filename(file, root);
    return g_str_has_prefix(path, prefix) ? g_steal_pointer(&path) : nullptr;
}

/* Without a source directory, a live GHCi's files are where it loaded them. */
static char *resolve_loaded_file(const struct hv_map *map, const char *file)
{
    const struct hv_process *process = map->program->source->process;
    if (map->options.source_directory)
        return resolve_in_directory(map->options.source_directory, file);
    if (!process || !(g_str_has_suffix(file, ".hs") || g_str_has_suffix(file, ".lhs")))
        return nullptr;
    return g_strdup_printf("/proc/%d/%s/%s", process->live_tid,
                           g_path_is_absolute(file) ? "root" : "cwd", file);
}

static char *read_span(struct hv_formatter *formatter, const char *path, struct hv_source_span span)
{
    if (!path)
        return nullptr;
    if (!g_hash_table_contains(formatter->source_texts, path))
        g_hash_table_insert(formatter->source_texts, g_strdup(path), hv_source_text_open(path));
    const struct hv_source_text *text = g_hash_table_lookup(formatter->source_texts, path);
    return text ? hv_source_text_format_span(text, span) : nullptr;
}

/* Whether the text is an expression in parentheses, as opposed to a tuple, a section or `(f) (x)`.
 * Literals can contain brackets, so a text with one keeps its parentheses. */
static bool has_redundant_parentheses(const char *text)
{
    size_t length = strlen(text);
    if (length < 3 || text[0] != '(' || text[length - 1] != ')' || strpbrk(text, "\"'`") ||
        !(g_ascii_isalnum(text[1]) || strchr("([\\", text[1])) ||
        !(g_ascii_isalnum(text[length - 2]) || strchr(")]", text[length - 2])))
        return false;
    int depth = 0;
    for (size_t i = 1; i < length - 1; i++) {
        depth += (text[i] == '(' || text[i] == '[') - (text[i] == ')' || text[i] == ']');
        if (depth < 0 || (!depth && text[i] == ','))
            return false;
    }
    return true;
}

static void append_source(struct hv_code_text *code_text, char *text)
{
    if (has_redundant_parentheses(text)) {
        text[strlen(text) - 1] = '\0';
        text++;
    }
    g_autofree char *truncated = hv_text_truncate(text, MAX_SOURCE_CHARACTERS);
    g_string_append(code_text->text, truncated);
}

/* A file that was edited after it was loaded is unlikely to have these variables in the span. */
static bool mentions_variables(const char *text, const struct hv_breakpoint *breakpoint)
{
    for (uint32_t i = 0; i < breakpoint->variable_count; i++)
        if (!strstr(text, breakpoint->variables[i].name))
            return false;
    return *text && *text != ' ' && !g_str_has_suffix(text, " ");
}

static void append_variable(struct hv_code_text *code_text, const struct hv_expr_scope *scope,
                            const char *variable, const struct hv_expr *operand,
                            const char **separator)
{
    struct hv_expr_name name;
    uint32_t slot = hv_expr_get_slot(scope, operand);
    bool is_named = hv_expr_find_name(scope, operand, &name);
    if (is_named ? g_str_equal(name.text, variable) : slot == HV_NO_SLOT)
        return;
    g_string_append(code_text->text, *separator);
    hv_append_printable(code_text->text, variable);
    g_string_append(code_text->text, " = ");
    if (is_named)
        hv_append_prefix_name(code_text->text, name.text);
    else
        hv_code_text_add_gap(code_text, slot, HV_PRECEDENCE_LOWEST);
    *separator = ", ";
}

bool hv_code_text_append_breakpoint(struct hv_code_text *code_text, struct hv_formatter *formatter,
                                    const struct hv_node *node)
{
    const struct hv_node_code *code = hv_map_get_node_code(formatter->map, node);
    const struct hv_breakpoint *breakpoint = code->breakpoint;
    if (!breakpoint || !formatter->contents)
        return false;
    g_autofree char *path = resolve_loaded_file(formatter->map, breakpoint->file);
    g_autofree char *text = read_span(formatter, path, breakpoint->span);
    if (!text || !mentions_variables(text, breakpoint))
        return false;
    append_source(code_text, text);
    const char *separator = " | ";
    for (uint32_t i = 0; i < breakpoint->variable_count; i++) {
        const struct hv_breakpoint_variable *variable = &breakpoint->variables[i];
        if (variable->argument_index < code->decompilation->free_variable_count)
            append_variable(
                code_text, &(struct hv_expr_scope){formatter->map, node}, variable->name,
                code->decompilation->operands->pdata[variable->argument_index], &separator);
    }
    /* The other slots are dictionaries, and top-level values that the source names. */
    memset(code_text->is_slot_used, true, node->slot_count);
    return true;
}

bool hv_code_text_append_mapped_span(struct hv_code_text *code_text, struct hv_formatter *formatter,
                                     struct hv_node *node)
{
    const struct hv_map *map = formatter->map;
    /* A top-level function, and a partial application of one, are better known by its name. */
    if (!map->options.source_directory || node->detail ||
        node->closure.info->record.type == HV_FUN_STATIC || !hv_node_get_name_source(map, node))
        return false;
    const struct hv_origin *origin = hv_map_find_origin(map, &node->closure, &(bool){false});
    if (!origin || origin->source != HV_ORIGIN_IPE || !origin->file || !origin->column)
        return false;
    g_autofree char *path = resolve_in_directory(map->options.source_directory, origin->file);
    g_autofree char *text =
        read_span(formatter, path,
                  (struct hv_source_span){origin->line, origin->column, origin->end_line,
                                          origin->end_column});
    if (text)
        append_source(code_text, text);
    return text;
}
