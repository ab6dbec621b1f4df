#include "target/ghc_debug/protocol.h"

const char *hv_debug_get_command_name(uint32_t command)
{
    static const char *const names[] = {
        [HV_DEBUG_VERSION] = "the version",
        [HV_DEBUG_PAUSE] = "a pause",
        [HV_DEBUG_RESUME] = "the end of the pause",
        [HV_DEBUG_ROOTS] = "the roots",
        [HV_DEBUG_CLOSURES] = "a closure",
        [HV_DEBUG_INFO_TABLES] = "an info table",
        [HV_DEBUG_FRAME_BITMAP] = "a frame's bitmap",
        [HV_DEBUG_SAVED] = "the saved objects",
        [HV_DEBUG_CONSTRUCTOR] = "a constructor's name",
        [HV_DEBUG_LOCATION] = "a source location",
        [HV_DEBUG_BLOCKS] = "the heap's blocks",
        [HV_DEBUG_BLOCK] = "a block",
        [HV_DEBUG_ARGUMENT_BITMAP] = "a function's bitmap",
        [HV_DEBUG_SRT] = "an SRT",
        [HV_DEBUG_COST_CENTRE_STACK] = "a cost-centre stack",
        [HV_DEBUG_COST_CENTRE] = "a cost centre",
        [HV_DEBUG_INDEX_TABLE] = "an index table",
        [HV_DEBUG_MAIN_STACK] = "the main cost-centre stack",
    };
    return command < G_N_ELEMENTS(names) ? names[command] : nullptr;
}
