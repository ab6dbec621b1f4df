/* Every limit on size, nesting and time. Input that exceeds one is rejected with HV_LIMIT.
 * docs/limits.md lists them for users. */
#ifndef HV_BASE_LIMITS_H
#define HV_BASE_LIMITS_H

#include <stdint.h>

/* Heaps. */
#define HV_MAX_HEAP_BYTES (UINT64_C(1) << 40) /* What GHC's runtime reserves by default. */
#define HV_MAX_CLOSURES UINT32_C(4000000000)  /* They are numbered in 32 bits. */
#define HV_MAX_REGIONS (1u << 20)             /* Mappings; Linux allows 65,530 by default. */
#define HV_MAX_FIELDS (1u << 20)              /* Words in a constructor, thunk or stack frame. */
#define HV_MAX_NAME_BYTES 4096u
#define HV_MAX_IPE_BYTES (UINT64_C(1) << 30) /* One module's, decompressed. */
#define HV_MAX_WORKERS 64u

/* Analyses. */
#define HV_MAX_GRAPH_SIZE 2000000000u /* Closures, or pointers, for retainers and dominators. */
#define HV_MAX_PATH_GROUPS 250000u    /* Their rows; further ones merge into the parent. */
static_assert(HV_MAX_PATH_GROUPS < 1 << 18, "a transition's key has 18 bits for its group");

/* Snapshots. */
#define HV_MAX_CATALOG_BYTES (UINT64_C(2) << 30) /* Their records, decompressed. */

/* Constructor layouts. */
#define HV_MAX_LAYOUT_DEPTH 64u /* Of unpacked constructors, and of a field's type. */
#define HV_MAX_LAYOUT_TEXT_BYTES \
    (256u << 20)                    /* A .hvtypes file, or the interface reader's output. */
#define HV_MAX_COMPILER_SECONDS 120 /* For one run of GHC or of the interface reader. */

/* Running processes. */
#define HV_MAX_STOP_SECONDS 5   /* For one stop; a copy gets a second more for each 100 MB. */
#define HV_MAX_RETRY_SECONDS 60 /* For finding a consistent heap. */
#define HV_MAX_MALLOC_PAGE_READS (1u << 17) /* Pages of the C heap that the capture lacks. */

/* Pictures. */
#define HV_MAX_NODES 10000000u /* For --max-nodes. That many take over a gigabyte. */
#define HV_MAX_LAYOUT_SECONDS 60
#define HV_MAX_PICTURE_BOXES 20000u
#define HV_MAX_WAYPOINTS 200000u    /* Ranks that edges cross, in total. */
#define HV_MAX_PICTURE_SIDE 8000000 /* Pixels; cairo's coordinates have 24 bits. */
#define HV_MAX_PAGE_POINTS 14400    /* Acrobat's limit on a side; pdfTeX's is 16,322. */
#define HV_MAX_PNG_SIDE 32767
#define HV_MAX_PNG_PIXELS 200000000
#define HV_MAX_SCALE 100

/* Profiles. */
#define HV_MAX_PROFILE_DEPTH 100000u
#define HV_MAX_LINE_BYTES (64u << 20)
#define HV_MAX_FLAME_ROWS 400u
#define HV_MAX_SAMPLE_RATE 10000
#define HV_MAX_SAMPLE_CHUNKS 100u  /* Of a stack, from the newest. */
#define HV_MAX_SAMPLE_FRAMES 4096u /* Read from one chunk. */
#define HV_MAX_SAMPLE_CALLS 10000u /* Safe calls in progress on one capability. */

/* Timelines. Past a limit on samples, entries or markers they are thinned, and not rejected. */
#define HV_MAX_TIMELINE_SAMPLES 20000u
#define HV_MAX_TIMELINE_ENTRIES 1000000u /* Sizes of bands, in all the samples. */
#define HV_MAX_TIMELINE_MARKERS 10000u
#define HV_MAX_TIMELINE_BANDS 1000000u /* Further ones are merged. */
#define HV_MAX_TIMELINE_SECONDS 1e10
#define HV_MAX_COST_CENTRES 10000000u
#define HV_MAX_EVENTLOG_STACKS 10000000u /* Different stacks among the time samples. */

/* GHCi and the page. */
#define HV_DEFAULT_EVAL_SECONDS 30
#define HV_MAX_REQUEST_BYTES (64u << 10)
#define HV_MAX_HISTORY_FRAMES 200u
#define HV_MAX_STEPS 1000u
#define HV_MAX_STEP_SECONDS 3600         /* Between the steps of :tsu. */
#define HV_MAX_COMMAND_BYTES (32u << 10) /* One heapvis command in GHCi. */

/* Documents. */
#define HV_MAX_DOCUMENT_BYTES (64u << 20)
#define HV_MAX_DOCUMENT_STATEMENTS 100000u
#define HV_MAX_DOCUMENT_FIGURE_BYTES (1u << 30) /* All of one document's figures. */

/* SQL. */
#define HV_MAX_QUERY_RESULT_BYTES (1u << 30) /* 8 for each cell, plus its text. */

/* Selectors and ghc-debug. */
#define HV_MAX_SELECTOR_DEPTH 100u
#define HV_MAX_SELECTOR_TESTS 100u
#define HV_MAX_HANDSHAKE_SECONDS 3    /* For a stub to accept a connection and send its version. */
#define HV_MAX_SOCKET_SECONDS 10      /* Without data from the stub. */
#define HV_MAX_WATCHDOG_SECONDS 86400 /* For a stub to send a pending response. */

#endif
