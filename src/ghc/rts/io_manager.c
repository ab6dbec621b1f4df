#include "ghc/rts/io_manager.h"

#include "ghc/closure/variable.h"
#include "ghc/types/layouts.h"

/* The bits of evtRead and evtWrite. */
enum { EVENT_READ = 1, EVENT_WRITE = 2 };

bool hv_info_is_io_wait(const struct hv_info *info)
{
    if (!info->key || !hv_package_is_wired_in(info->package))
        return false;
    return g_str_has_suffix(info->key, ".Event.Manager.FdData") ||
           g_str_has_suffix(info->key, ".Event.PSQ.Bin") ||
           g_str_has_suffix(info->key, ".Event.PSQ.Tip");
}

/* Reads the first number in the unpacked field `label`. */
static bool read_first_number(const struct hv_closure *closure, const char *label, uint64_t *out)
{
    const struct hv_field *field =
        hv_constructor_layout_find_field(hv_info_get_layout(closure->info), label);
    while (field && field->kind == HV_FIELD_UNPACKED && field->constructors->field_count)
        field = field->constructors->fields;
    if (!field || field->kind != HV_FIELD_PRIMITIVE || closure->info->record.has_omitted_words)
        return false;
    *out = hv_field_read_primitive(field, hv_closure_get_payload(closure));
    return true;
}

static bool load_thread(struct hv_reader *reader, uint64_t pointer, struct hv_closure *out)
{
    return hv_closure_load_unwrapped(reader, pointer, out) && out->info->record.type == HV_TSO;
}

/* An MVar# is (head, tail, value), and its queue entries are (link, thread). A TVar# is (value,
 * queue), and its queue entries start with the thread. */
static hv_addr find_first_waiter(struct hv_reader *reader, const struct hv_closure *variable)
{
    bool is_tvar = variable->info->record.type == HV_TVAR;
    struct hv_closure entry, thread;
    hv_addr head = hv_untag(hv_closure_get_payload(variable)[is_tvar ? 1 : 0]);
    if (hv_closure_load_value(reader, head, &entry) != HV_DECODE_OK || entry.info->record.ptrs < 2)
        return 0;
    return load_thread(reader, hv_closure_get_payload(&entry)[is_tvar ? 0 : 1], &thread)
               ? thread.addr
               : 0;
}

static void read_callback(struct hv_reader *reader, struct hv_io_wait *wait)
{
    struct hv_closure callback, thread;
    if (!hv_closure_load_unwrapped(reader, wait->callback, &callback))
        return;
    if (hv_info_is_mvar(callback.info) || callback.info->record.type == HV_TVAR) {
        wait->variable = callback.addr;
        wait->waiter = find_first_waiter(reader, &callback);
    } else if (callback.info->size_words) {
        for (uint32_t i = 0; i < callback.info->record.ptrs; i++)
            if (load_thread(reader, hv_closure_get_payload(&callback)[i], &thread))
                wait->timed_thread = thread.addr;
    }
}

bool hv_io_wait_decode(struct hv_reader *reader, const struct hv_closure *closure,
                       struct hv_io_wait *out)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(closure->info);
    /* The callback is the third field of each of the three constructors. */
    if (!layout || layout->field_count < 3 || layout->fields[2].kind != HV_FIELD_POINTER)
        return false;
    *out = (struct hv_io_wait){
        closure->addr, hv_untag(hv_closure_get_payload(closure)[layout->fields[2].pointer_index]),
        HV_BLOCKED_ON_DELAY, HV_NO_DESCRIPTOR};
    if (g_str_equal(layout->name, "FdData")) {
        uint64_t descriptor, events;
        if (!read_first_number(closure, "fdKey", &descriptor) ||
            !read_first_number(closure, "fdEvents", &events) ||
            !(events & (EVENT_READ | EVENT_WRITE)))
            return false;
        out->reason = events & EVENT_READ ? HV_BLOCKED_ON_READ : HV_BLOCKED_ON_WRITE;
        out->descriptor = (int32_t)descriptor;
    }
    read_callback(reader, out);
    return true;
}
