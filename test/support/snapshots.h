/* Support for the tests of snapshots and of ghc-debug. */
#ifndef HV_TEST_SUPPORT_SNAPSHOTS_H
#define HV_TEST_SUPPORT_SNAPSHOTS_H

#include "test/support/support.h"

/** The contents of a .hvs file, decompressed as plain zstd. */
GString *decompress_snapshot(const char *path);
/** Whether those bytes include `text`. */
bool snapshot_contains(const char *snapshot, const char *text);

/** The path of ghc-debug's own snapshot of test/data/ghc-debug/Shapes.hs, unpacked. */
const char *get_ghc_debug_sample_path(void);

/** The mock of ghc-debug's stub, from test/mock_ghc_debug. */
const char *get_mock_stub_path(void);

/** The closure count of `key` in a census; 0 if it has no such row. */
int64_t get_census_count(const json_t *census, const char *key);

#endif
