/* The compact style: removes what a textbook would not print, and puts the two child pointers of a
 * binary tree's node at its sides. */
#include "ghc/names/constructor_lookup.h"
#include "render/figure/passes.h"

/* A library constructor whose first field is a cached size, a hash or a bitmap. */
struct cached_field_rule {
    const char *module_prefix, *constructor;
    const char *wrapper; /* The constructor that is unpacked in its last field, or nullptr. */
    bool has_cached_field;
};

static const struct cached_field_rule rules[] = {
    {"Data.Map.", "Bin", nullptr, true},
    {"Data.Set.", "Bin", nullptr, true},
    {"Data.Sequence.", "Deep", nullptr, true},
    {"Data.Sequence.", "Node2", nullptr, true},
    {"Data.Sequence.", "Node3", nullptr, true},
    {"Data.HashMap.", "Leaf", "L", true},
    {"Data.HashMap.", "BitmapIndexed", "Array", true},
    {"Data.HashMap.", "Collision", "Array", true},
    {"Data.HashMap.", "Full", "Array", false},
};

static const struct cached_field_rule *find_rule(const struct hv_box *box)
{
    for (size_t i = 0; box->constructor && box->module && i < G_N_ELEMENTS(rules); i++)
        if (g_str_has_prefix(box->module, rules[i].module_prefix) &&
            hv_constructor_description_matches(box->constructor, rules[i].constructor))
            return &rules[i];
    return nullptr;
}

static void remove_cached_fields(struct hv_diagram_edit *edit, const struct hv_box *box)
{
    const struct cached_field_rule *rule = find_rule(box);
    for (uint32_t i = box->first_cell; rule && i < box->first_cell + box->cell_count; i++) {
        struct hv_cell *cell = hv_diagram_get_mutable_cell(edit->diagram, i);
        if (cell->kind == HV_CELL_WORD ||
            (rule->has_cached_field && cell->position == 1 && cell->kind == HV_CELL_VALUE &&
             g_ascii_isdigit(*cell->text))) {
            edit->is_cell_removed[i] = true;
        } else if (rule->wrapper && cell->kind == HV_CELL_VALUE &&
                   g_str_has_prefix(cell->text, rule->wrapper)) {
            const char *rest = cell->text + strlen(rule->wrapper);
            edit->is_cell_removed[i] = !*rest;
            cell->text = *rest == ' ' ? rest + 1 : cell->text;
        }
    }
}

/* A constructor without fields, under one of the conventional names of an empty structure. */
static bool is_empty_leaf(const struct hv_cell *cell)
{
    static const char *const names[] = {"[]", "Tip", "Nil", "Leaf", "Empty", "EmptyT", nullptr};
    return cell->kind == HV_CELL_VALUE && cell->constructor && g_strv_contains(names, cell->text);
}

/* Names. */

/* Returns the set of words in the text of cells other than names. */
static GHashTable *collect_mentioned_words(const struct hv_diagram *diagram)
{
    GHashTable *words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    HV_EACH (struct hv_cell, cell, diagram->cells) {
        const char *text = hv_diagram_get_cell_text(diagram, cell);
        while (cell->kind != HV_CELL_NAME && text && *text) {
            size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS);
            if (length)
                g_hash_table_add(words, g_strndup(text, length));
            text += MAX(length, 1);
        }
    }
    return words;
}

/* Thunks and functions keep their names, since expressions and commands refer to them. */
static void remove_unused_name(struct hv_diagram_edit *edit, const struct hv_box *box,
                               GHashTable *mentioned_words)
{
    if (!box->name || box->cell_count < 2 || box->kind == HV_BOX_THUNK ||
        box->kind == HV_BOX_FUNCTION)
        return;
    const struct hv_cell *cell = hv_diagram_get_cell(edit->diagram, box, 0);
    if (cell->kind == HV_CELL_NAME && !g_hash_table_contains(mentioned_words, cell->text))
        edit->is_cell_removed[box->first_cell] = true;
}

/* Binary trees. */

static bool is_child(const struct hv_diagram_edit *edit, const struct hv_box *box, uint32_t index)
{
    const struct hv_cell *cell = hv_diagram_get_mutable_cell(edit->diagram, index);
    uint32_t target = edit->graph->cell_targets[index];
    if (target == HV_NO_BOX)
        return cell->kind == HV_CELL_EMPTY && !g_str_equal(cell->text, "[]");
    return g_strcmp0(hv_diagram_get_box(edit->diagram, target)->constructor, box->constructor) == 0;
}

static bool can_be_tree_node(const struct hv_box *box)
{
    return box->constructor && box->layout == HV_BOX_LAYOUT_INLINE &&
           !g_str_has_prefix(box->module, "GHC.");
}

/* Returns a table from each constructor to a bit set of the positions at which some box of it has a
 * child. All its boxes then have one shape, including those whose children are thunks. */
static GHashTable *find_child_positions(const struct hv_diagram_edit *edit)
{
    GHashTable *positions = g_hash_table_new(g_str_hash, g_str_equal);
    HV_EACH (struct hv_box, box, edit->diagram->boxes) {
        if (!can_be_tree_node(box))
            continue;
        unsigned bits = GPOINTER_TO_UINT(g_hash_table_lookup(positions, box->constructor));
        for (uint32_t i = box->first_cell; i < box->first_cell + box->cell_count; i++)
            if (is_child(edit, box, i))
                bits |= 1u << MIN(hv_diagram_get_mutable_cell(edit->diagram, i)->position, 31);
        g_hash_table_insert(positions, (void *)box->constructor, GUINT_TO_POINTER(bits));
    }
    return positions;
}

/* Moves the left child to the front. `E` is a conventional leaf too, but only as a child. */
static void arrange_children(struct hv_diagram_edit *edit, const struct hv_box *box,
                             GHashTable *child_positions)
{
    unsigned bits = GPOINTER_TO_UINT(g_hash_table_lookup(child_positions, box->constructor));
    if (__builtin_popcount(bits) != 2 || bits & 1)
        return;
    for (uint32_t i = box->first_cell; i < box->first_cell + box->cell_count; i++) {
        struct hv_cell *cell = hv_diagram_get_mutable_cell(edit->diagram, i);
        edit->is_cell_leading[i] = cell->position == (uint32_t)__builtin_ctz(bits);
        if (bits >> MIN(cell->position, 31) & 1 && cell->kind == HV_CELL_VALUE &&
            g_str_equal(cell->text, "E"))
            cell->kind = HV_CELL_EMPTY;
    }
}

void hv_diagram_make_compact(struct hv_diagram *diagram)
{
    HV_EACH (struct hv_cell, cell, diagram->cells)
        if (is_empty_leaf(cell))
            cell->kind = HV_CELL_EMPTY;
    struct hv_diagram_edit *edit = hv_diagram_edit_begin(diagram);
    g_autoptr(GHashTable) mentioned_words = collect_mentioned_words(diagram);
    g_autoptr(GHashTable) child_positions = find_child_positions(edit);
    HV_EACH (struct hv_box, box, diagram->boxes) {
        remove_cached_fields(edit, box);
        remove_unused_name(edit, box, mentioned_words);
        if (can_be_tree_node(box))
            arrange_children(edit, box, child_positions);
    }
    hv_diagram_edit_commit(edit);
}
