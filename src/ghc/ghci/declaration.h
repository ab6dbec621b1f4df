/* Computes a constructor's layout from the compiler's record of its declaration: a DataCon
 * (GHC.Core.DataCon) or an IfaceConDecl (GHC.Iface.Syntax). */
#ifndef HV_GHC_GHCI_DECLARATION_H
#define HV_GHC_GHCI_DECLARATION_H

#include "ghc/closure/closure.h"
#include "model/layout_table.h"

/** Adds the layout of `declaration`, whose info table is `info`, to `table` and returns it. nullptr
 *  if the record is incomplete or unrecognized, or does not account for the info table's counts.
 * With HV_UNKNOWN_PRECEDENCE, an infix constructor is described as a prefix one. */
const struct hv_constructor_layout *hv_declaration_read_layout(struct hv_reader *reader,
                                                               const struct hv_closure *declaration,
                                                               const struct hv_info *info,
                                                               int precedence,
                                                               struct hv_layout_table *table);

#endif
