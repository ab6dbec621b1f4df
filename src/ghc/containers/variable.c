/* The contents of the MVars and TVars that channels and queues are made of. */
#include "ghc/containers/provider.h"

/* Indices in the payloads of StgMVar and StgTVar. */
constexpr unsigned MVAR_VALUE = 2;
constexpr unsigned TVAR_VALUE = 0;

static const struct hv_container_constructor boxes[] = {
    {&hv_package_wired_in, "GHC.MVar.MVar", 1, 0},
    {&hv_package_wired_in, "GHC.Conc.Sync.TVar", 1, 0},
    {&hv_package_wired_in, "GHC.STM.TVar", 1, 0}, /* From GHC 9.14.2. */
    {},
};

enum hv_container_status hv_traversal_peek_primitive_variable(struct hv_traversal *traversal,
                                                              uint64_t pointer,
                                                              struct hv_closure *out)
{
    struct hv_container_node box;
    enum hv_container_status status = hv_traversal_peek_value(traversal, pointer, out);
    if (!status && hv_traversal_match_node(traversal, boxes, out, &box))
        status = hv_traversal_peek_value(traversal, box.fields.pointers[0], out);
    if (status)
        return status;
    enum hv_type type = out->info->record.type;
    return type == HV_TVAR || type == HV_MVAR_CLEAN || type == HV_MVAR_DIRTY
               ? HV_CONTAINER_COMPLETE
               : HV_CONTAINER_MALFORMED;
}

/* `variable` is the thunk, if the status is HV_CONTAINER_UNEVALUATED. */
static enum hv_container_status read_variable(struct hv_traversal *traversal, uint64_t pointer,
                                              struct hv_closure *variable, uint64_t *out)
{
    enum hv_container_status status =
        hv_traversal_peek_primitive_variable(traversal, pointer, variable);
    if (status)
        return status;
    bool is_tvar = variable->info->record.type == HV_TVAR;
    *out = hv_closure_get_payload(variable)[is_tvar ? TVAR_VALUE : MVAR_VALUE];

    struct hv_closure value;
    if ((status = hv_traversal_peek_closure(traversal, *out, &value)))
        return status;
    /* While a transaction commits, each TVar that it writes points to the transaction's record. */
    if (is_tvar && value.info->record.type == HV_MUT_PRIM)
        return HV_CONTAINER_LOCKED;
    if (!is_tvar && g_strcmp0(value.info->key, "END_TSO_QUEUE") == 0)
        *out = 0;
    return HV_CONTAINER_COMPLETE;
}

enum hv_container_status hv_traversal_peek_variable(struct hv_traversal *traversal,
                                                    uint64_t pointer, uint64_t *out)
{
    return read_variable(traversal, pointer, &(struct hv_closure){}, out);
}

bool hv_traversal_load_variable(struct hv_traversal *traversal, uint64_t pointer, uint64_t *out)
{
    struct hv_closure variable = {};
    enum hv_container_status status = read_variable(traversal, pointer, &variable, out);
    if (status)
        hv_traversal_add_gap(traversal, status,
                             status == HV_CONTAINER_UNEVALUATED ? variable.addr : 0);
    return !status;
}
