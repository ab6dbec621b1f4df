#include "ghc/containers/provider.h"

/* The linker defines these for the section that HV_CONTAINER_PROVIDER fills. */
[[gnu::visibility("hidden")]] extern const struct hv_container_provider *const
    providers_start[] __asm__("__start_hv_container_providers"),
        *const providers_end[] __asm__("__stop_hv_container_providers");

const struct hv_container_package hv_package_containers = {"containers", {"0.6", "0.7", "0.8"}};
const struct hv_container_package hv_package_stm = {"stm", {"2.5"}};
const struct hv_container_package hv_package_vector = {"vector", {"0.12", "0.13"}};
const struct hv_container_package hv_package_wired_in = {};

/* A unit is NAME-VERSION, and then a hash or "inplace" after another hyphen, or nothing. */
static bool is_unit_of_package(const char *unit, const struct hv_container_package *package)
{
    const char *version = hv_string_skip_prefix(unit, package->name);
    if (!version || *version++ != '-')
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(package->versions) && package->versions[i]; i++) {
        const char *rest = hv_string_skip_prefix(version, package->versions[i]);
        if (rest && (*rest == '\0' || *rest == '.' || *rest == '-'))
            return true;
    }
    return false;
}

static bool has_name(const struct hv_container_constructor *constructor, const char *unit,
                     const char *key)
{
    if (constructor->package != &hv_package_wired_in)
        return strcmp(key, constructor->key) == 0 && is_unit_of_package(unit, constructor->package);
    if (strcmp(unit, "ghc-internal") == 0) {
        const char *rest = hv_string_skip_prefix(key, "GHC.Internal.");
        return rest && g_strcmp0(rest, hv_string_skip_prefix(constructor->key, "GHC.")) == 0;
    }
    return strcmp(key, constructor->key) == 0 &&
           (strcmp(unit, "base") == 0 || strcmp(unit, "ghc-prim") == 0);
}

const struct hv_container_constructor *
hv_container_find_constructor(const struct hv_container_constructor *table, const char *unit,
                              const char *key, uint32_t pointer_count, uint32_t word_count)
{
    for (; table->key; table++)
        if (table->pointer_count == pointer_count && table->word_count == word_count &&
            has_name(table, unit, key))
            return table;
    return nullptr;
}

/* Sets the role of `root` from its counts and names. */
static const struct hv_container_provider *find_provider(const char *unit, const char *key,
                                                         struct hv_container_node *root)
{
    for (auto provider = providers_start; provider < providers_end; provider++) {
        const struct hv_container_constructor *constructor = hv_container_find_constructor(
            (*provider)->roots, unit, key, root->fields.pointer_count, root->fields.word_count);
        if (constructor) {
            root->role = constructor->role;
            return *provider;
        }
    }
    return nullptr;
}

static bool is_named_constructor(const struct hv_info *info)
{
    return info->class == HV_CLASS_CONSTRUCTOR && info->key;
}

bool hv_info_is_container(const struct hv_info *info)
{
    struct hv_container_node root = {
        .fields = {.pointer_count = info->record.ptrs, .word_count = hv_info_get_word_count(info)}};
    return is_named_constructor(info) && find_provider(info->package, info->key, &root);
}

bool hv_container_match_unpacked(const struct hv_container_reader *reader, const char *unit,
                                 const char *key, struct hv_container_fields fields,
                                 struct hv_container *out)
{
    struct hv_container_node root = {.fields = fields};
    const struct hv_container_provider *provider = find_provider(unit, key, &root);
    if (!provider)
        return false;
    *out = (struct hv_container){
        .name = provider->name,
        .from_list = provider->from_list,
        .shape = provider->shape,
        .is_mutable = provider->is_mutable,
        .provider = provider,
        .root = root,
    };
    return !provider->match || provider->match(&(struct hv_traversal){.reader = reader}, out);
}

bool hv_container_match(const struct hv_container_reader *reader, hv_addr pointer,
                        struct hv_container *out)
{
    struct hv_closure closure;
    if (hv_traversal_peek_closure(&(struct hv_traversal){.reader = reader}, pointer, &closure) ||
        !is_named_constructor(closure.info) ||
        !hv_container_match_unpacked(reader, closure.info->package, closure.info->key,
                                     hv_closure_get_fields(&closure), out))
        return false;
    out->addr = closure.addr;
    return true;
}

void hv_container_apply_type(struct hv_container *container, const char *type)
{
    const struct hv_container_provider *provider = container->provider;
    if (!type || !provider->set_name)
        return;
    const char *end = strchrnul(type, ' '), *dot = memrchr(type, '.', end - type);
    if (hv_string_skip_prefix(dot ? dot + 1 : type, provider->set_name) == end) {
        container->name = provider->set_name;
        container->from_list = provider->set_from_list;
        container->shape = HV_CONTAINER_SET;
    }
}

const char *hv_container_status_describe(enum hv_container_status status)
{
    static const char *const descriptions[] = {
        [HV_CONTAINER_COMPLETE] = "it is complete",
        [HV_CONTAINER_UNEVALUATED] = "part of it is unevaluated",
        [HV_CONTAINER_MISSING] = "part of it is missing from the source",
        [HV_CONTAINER_LOCKED] = "a thread is changing it",
        [HV_CONTAINER_CYCLIC] = "it is cyclic",
        [HV_CONTAINER_MALFORMED] = "it is malformed",
        [HV_CONTAINER_UNTYPED] = "the type of its elements is unknown",
        [HV_CONTAINER_TRUNCATED] = "it exceeds a limit",
    };
    return descriptions[status];
}

struct hv_container_result hv_container_count(const struct hv_container_reader *reader,
                                              const struct hv_container *container)
{
    const struct hv_container_provider *provider = container->provider;
    uint64_t stored_count;
    if (provider->count &&
        provider->count(&(struct hv_traversal){.reader = reader}, container, &stored_count))
        return (struct hv_container_result){stored_count};
    return hv_container_iterate(reader, container, nullptr, nullptr);
}

struct set_adapter {
    hv_container_entry_fn *visit;
    void *data;
};

/* The members of a set that is a newtype of a map are the map's keys. */
static bool visit_key_as_value(void *data, const struct hv_container_entry *entry)
{
    const struct set_adapter *adapter = data;
    return adapter->visit(adapter->data,
                          entry->gap ? entry : &(struct hv_container_entry){.value = entry->key});
}

struct hv_container_result hv_container_iterate(const struct hv_container_reader *reader,
                                                const struct hv_container *container,
                                                hv_container_entry_fn *visit, void *data)
{
    struct hv_traversal traversal = {.reader = reader, .visit = visit, .data = data};
    struct set_adapter adapter = {visit, data};
    if (visit && container->shape != container->provider->shape) {
        traversal.visit = visit_key_as_value;
        traversal.data = &adapter;
    }
    container->provider->iterate(&traversal, container);
    return traversal.result;
}
