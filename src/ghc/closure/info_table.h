/* Reading an info table from code memory (rts/storage/InfoTables.h, with tables next to code). */
#ifndef HV_GHC_CLOSURE_INFO_TABLE_H
#define HV_GHC_CLOSURE_INFO_TABLE_H

#include "ghc/program.h"

/** Decodes the table below the info pointer `addr` of the closure at `closure_addr`. False if there
 *  is no well-formed table. `small_bitmap` is storage for a one-word bitmap; the record borrows it
 *  and the source's memory. */
bool hv_info_read(struct hv_program *program, hv_addr addr, hv_addr closure_addr,
                  uint64_t *small_bitmap, struct hv_info_record *out);

/** The closure type in the table below `word`; HV_INVALID_OBJECT if that is not an info pointer. */
enum hv_type hv_info_read_type(struct hv_program *program, uint64_t word);

#endif
