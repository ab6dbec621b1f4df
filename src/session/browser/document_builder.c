/* The text and links of the subvalues in progress are two stacks, so those of the innermost one are
 * their suffixes. Cycles are found as in Tarjan's algorithm for strongly connected components. */
#include "session/browser/document_builder.h"

/** A subvalue is memoized at this cost, in closures. So is every nth nested one, to end a cycle. */
static constexpr size_t MEMO_INTERVAL = 64;
/** So is one with several referrers at this depth, or a graph would be repeated many times over. */
static constexpr size_t MIN_SHARED_DEPTH = 4;
static constexpr size_t BYTES_PER_COST = 16;
/** Marks a memo entry as the serial of a subvalue whose cycle is incomplete. */
static constexpr uint64_t INCOMPLETE = UINT64_C(1) << 63;

struct frame {
    uint64_t key;
    uint64_t serial, min_serial; /* The least of the incomplete subvalues that it reaches. */
    size_t text_start, link_start, incomplete_start;
    size_t cost;
    bool is_memoized; /* Since its beginning. */
};

struct hv_document_builder {
    struct hv_documents *documents;
    GString *text;
    size_t token_start;
    uint32_t *links;
    size_t link_count, link_capacity;
    struct frame *frames; /* The first is the row's. */
    size_t depth, frame_capacity;
    uint64_t last_serial;
    GHashTable *memo;        /* By key: a shared document, or INCOMPLETE and a serial. */
    GArray *incomplete_keys; /* Of memoized subvalues that have ended before their cycle. */
    GHashTable *names;       /* The document of each. */
    GArray *is_linked;       /* By shared document. All are false between two calls. */
};

struct hv_document_builder *hv_document_builder_new(struct hv_documents *documents)
{
    struct hv_document_builder *builder = g_new(struct hv_document_builder, 1);
    *builder = (struct hv_document_builder){
        documents,
        .text = g_string_new(nullptr),
        .links = g_new(uint32_t, 1),
        .link_capacity = 1,
        .frames = g_new0(struct frame, 1),
        .frame_capacity = 1,
        .memo = g_hash_table_new(nullptr, nullptr),
        .incomplete_keys = g_array_new(false, false, sizeof(uint64_t)),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
        .is_linked =
            g_array_set_size(g_array_new(false, true, sizeof(bool)), HV_OTHER_TEXT_DOCUMENT + 1),
    };
    return builder;
}

void hv_document_builder_free(struct hv_document_builder *builder)
{
    g_string_free(builder->text, true);
    g_free(builder->links);
    g_free(builder->frames);
    g_hash_table_unref(builder->memo);
    g_array_unref(builder->incomplete_keys);
    g_hash_table_unref(builder->names);
    g_array_unref(builder->is_linked);
    g_free(builder);
}

/* Documents */

/* Returns the number of distinct `links`, which it moves to the front. */
static size_t remove_duplicate_links(uint32_t *links, size_t count, bool *is_linked)
{
    size_t distinct_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t link = links[distinct_count] = links[i];
        distinct_count += !is_linked[link];
        is_linked[link] = true;
    }
    for (size_t i = 0; i < distinct_count; i++)
        is_linked[links[i]] = false;
    return distinct_count;
}

/* Moves the text and links from the two offsets on into a document. */
static void pop_document(struct hv_document_builder *builder, uint32_t row, size_t text_start,
                         size_t link_start)
{
    uint32_t *links = builder->links + link_start;
    size_t link_count = remove_duplicate_links(links, builder->link_count - link_start,
                                               (bool *)builder->is_linked->data);
    hv_documents_append(builder->documents,
                        &(struct hv_document){row, builder->text->str + text_start,
                                              builder->text->len - text_start, links, link_count});
    g_string_truncate(builder->text, text_start);
    builder->link_count = link_start;
}

static uint32_t pop_shared_document(struct hv_document_builder *builder, size_t text_start,
                                    size_t link_start)
{
    pop_document(builder, HV_NO_ROW, text_start, link_start);
    return g_array_set_size(builder->is_linked, builder->is_linked->len + 1)->len - 1;
}

HV_INLINE void push_link(struct hv_document_builder *builder, uint32_t document)
{
    if (G_UNLIKELY(builder->link_count == builder->link_capacity))
        builder->links = g_renew(uint32_t, builder->links, builder->link_capacity *= 2);
    builder->links[builder->link_count++] = document;
}

/* Keeps the innermost subvalue within half of a document's limits, so that two can be merged. */
HV_INLINE void limit_value_size(struct hv_document_builder *builder)
{
    const struct frame *frame = &builder->frames[builder->depth];
    if (G_UNLIKELY(builder->text->len - frame->text_start > HV_MAX_DOCUMENT_TEXT_BYTES / 2 ||
                   builder->link_count - frame->link_start > HV_MAX_DOCUMENT_LINK_COUNT / 2))
        push_link(builder, pop_shared_document(builder, frame->text_start, frame->link_start));
}

void hv_document_builder_add_link(struct hv_document_builder *builder, uint32_t document)
{
    if (document == HV_NO_DOCUMENT)
        return;
    push_link(builder, document);
    limit_value_size(builder);
}

void hv_document_builder_end_row(struct hv_document_builder *builder, uint32_t row)
{
    pop_document(builder, row, 0, 0);
    builder->frames->cost = 0;
}

/* Tokens */

GString *hv_document_builder_begin_token(struct hv_document_builder *builder)
{
    builder->token_start = builder->text->len;
    return builder->text;
}

static void terminate_token(struct hv_document_builder *builder, size_t start)
{
    hv_text_convert_to_lower(builder->text, start);
    if (G_UNLIKELY(builder->text->len - start > HV_MAX_TOKEN_BYTES)) {
        g_string_truncate(builder->text, start);
        push_link(builder, HV_OTHER_TEXT_DOCUMENT);
    }
    g_string_append_c(builder->text, *HV_TOKEN_SEPARATOR);
}

void hv_document_builder_end_token(struct hv_document_builder *builder)
{
    builder->frames[builder->depth].cost +=
        1 + (builder->text->len - builder->token_start) / BYTES_PER_COST;
    terminate_token(builder, builder->token_start);
    limit_value_size(builder);
}

uint32_t hv_document_builder_intern_name(struct hv_document_builder *builder, const char *name)
{
    uint32_t document = name ? GPOINTER_TO_UINT(g_hash_table_lookup(builder->names, name)) : 0;
    if (document || !name)
        return document;
    size_t text_start = builder->text->len, link_start = builder->link_count;
    g_string_append(builder->text, name);
    terminate_token(builder, text_start);
    document = pop_shared_document(builder, text_start, link_start);
    g_hash_table_insert(builder->names, g_strdup(name), GUINT_TO_POINTER(document));
    return document;
}

/* Subvalues */

static void memoize_value(struct hv_document_builder *builder, uint64_t key, uint64_t entry)
{
    g_hash_table_insert(builder->memo, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(entry));
}

bool hv_document_builder_visit_value(struct hv_document_builder *builder, uint64_t key)
{
    struct frame *frame = &builder->frames[builder->depth];
    frame->cost++;
    uint64_t entry = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->memo, GSIZE_TO_POINTER(key)));
    if (entry & INCOMPLETE)
        frame->min_serial = MIN(frame->min_serial, entry - INCOMPLETE);
    else
        hv_document_builder_add_link(builder, entry);
    return !entry;
}

bool hv_document_builder_is_value_large(const struct hv_document_builder *builder)
{
    return builder->frames[builder->depth].cost >= MEMO_INTERVAL;
}

void hv_document_builder_begin_value(struct hv_document_builder *builder, uint64_t key,
                                     bool is_shared)
{
    if (G_UNLIKELY(++builder->depth == builder->frame_capacity))
        builder->frames = g_renew(struct frame, builder->frames, builder->frame_capacity *= 2);
    uint64_t serial = ++builder->last_serial;
    bool is_memoized =
        builder->depth % MEMO_INTERVAL == 0 || (is_shared && builder->depth >= MIN_SHARED_DEPTH);
    builder->frames[builder->depth] = (struct frame){key,
                                                     serial,
                                                     serial,
                                                     builder->text->len,
                                                     builder->link_count,
                                                     builder->incomplete_keys->len,
                                                     .is_memoized = is_memoized};
    if (is_memoized)
        memoize_value(builder, key, INCOMPLETE | serial);
}

/* Makes the shared document of `frame`, which is also that of the rest of its cycle. */
static void share_value(struct hv_document_builder *builder, const struct frame *frame)
{
    uint32_t document = pop_shared_document(builder, frame->text_start, frame->link_start);
    memoize_value(builder, frame->key, document);
    for (size_t i = frame->incomplete_start; i < builder->incomplete_keys->len; i++)
        memoize_value(builder, g_array_index(builder->incomplete_keys, uint64_t, i), document);
    g_array_set_size(builder->incomplete_keys, frame->incomplete_start);
    push_link(builder, document);
}

void hv_document_builder_end_value(struct hv_document_builder *builder)
{
    const struct frame *frame = &builder->frames[builder->depth];
    bool is_memoized = frame->is_memoized || hv_document_builder_is_value_large(builder);
    struct frame *outer = &builder->frames[--builder->depth];
    if (G_UNLIKELY(frame->min_serial < frame->serial)) {
        outer->min_serial = MIN(outer->min_serial, frame->min_serial);
        if (is_memoized) {
            memoize_value(builder, frame->key, INCOMPLETE | frame->serial);
            g_array_append_vals(builder->incomplete_keys, &frame->key, 1);
        }
    } else if (is_memoized || builder->incomplete_keys->len > frame->incomplete_start) {
        share_value(builder, frame);
    }
    outer->cost += is_memoized ? 1 : frame->cost;
    limit_value_size(builder);
}
