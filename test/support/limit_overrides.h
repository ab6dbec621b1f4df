/* Included before the sources of a second build of the command, in which the environment overrides
 * the limits that no test could reach, as in HV_MAX_CLOSURES=1000. See mk/limits.mk. */
#ifndef HV_TEST_SUPPORT_LIMIT_OVERRIDES_H
#define HV_TEST_SUPPORT_LIMIT_OVERRIDES_H

#include "base/limits.h"

#include <stdlib.h>

#define OVERRIDABLE(name)                                            \
    static inline typeof(HV_MAX_##name) get_max_##name(void)         \
    {                                                                \
        const char *value = getenv("HV_MAX_" #name);                 \
        return value ? strtoull(value, nullptr, 10) : HV_MAX_##name; \
    }

OVERRIDABLE(HEAP_BYTES)
#undef HV_MAX_HEAP_BYTES
#define HV_MAX_HEAP_BYTES get_max_HEAP_BYTES()

OVERRIDABLE(CLOSURES)
#undef HV_MAX_CLOSURES
#define HV_MAX_CLOSURES get_max_CLOSURES()

OVERRIDABLE(REGIONS)
#undef HV_MAX_REGIONS
#define HV_MAX_REGIONS get_max_REGIONS()

OVERRIDABLE(GRAPH_SIZE)
#undef HV_MAX_GRAPH_SIZE
#define HV_MAX_GRAPH_SIZE get_max_GRAPH_SIZE()

OVERRIDABLE(PATH_GROUPS)
#undef HV_MAX_PATH_GROUPS
#define HV_MAX_PATH_GROUPS get_max_PATH_GROUPS()

OVERRIDABLE(QUERY_RESULT_BYTES)
#undef HV_MAX_QUERY_RESULT_BYTES
#define HV_MAX_QUERY_RESULT_BYTES get_max_QUERY_RESULT_BYTES()

OVERRIDABLE(CATALOG_BYTES)
#undef HV_MAX_CATALOG_BYTES
#define HV_MAX_CATALOG_BYTES get_max_CATALOG_BYTES()

OVERRIDABLE(STOP_SECONDS)
#undef HV_MAX_STOP_SECONDS
#define HV_MAX_STOP_SECONDS get_max_STOP_SECONDS()

OVERRIDABLE(RETRY_SECONDS)
#undef HV_MAX_RETRY_SECONDS
#define HV_MAX_RETRY_SECONDS get_max_RETRY_SECONDS()

OVERRIDABLE(NODES)
#undef HV_MAX_NODES
#define HV_MAX_NODES get_max_NODES()

OVERRIDABLE(LAYOUT_SECONDS)
#undef HV_MAX_LAYOUT_SECONDS
#define HV_MAX_LAYOUT_SECONDS get_max_LAYOUT_SECONDS()

OVERRIDABLE(WAYPOINTS)
#undef HV_MAX_WAYPOINTS
#define HV_MAX_WAYPOINTS get_max_WAYPOINTS()

OVERRIDABLE(SAMPLE_CALLS)
#undef HV_MAX_SAMPLE_CALLS
#define HV_MAX_SAMPLE_CALLS get_max_SAMPLE_CALLS()

OVERRIDABLE(WATCHDOG_SECONDS)
#undef HV_MAX_WATCHDOG_SECONDS
#define HV_MAX_WATCHDOG_SECONDS get_max_WATCHDOG_SECONDS()

OVERRIDABLE(SOCKET_SECONDS)
#undef HV_MAX_SOCKET_SECONDS
#define HV_MAX_SOCKET_SECONDS get_max_SOCKET_SECONDS()

#endif
