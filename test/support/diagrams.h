/* Synthetic diagrams, for the tests of pictures. The teardown frees them. */
#ifndef HV_TEST_SUPPORT_DIAGRAMS_H
#define HV_TEST_SUPPORT_DIAGRAMS_H

#include "model/diagram.h"

struct hv_diagram *make_empty_diagram(void);

/** Adds a box from space-separated `words`. The first is its head; of the others, "@3" is a pointer
 *  to box 3, "~3" a reference to it, and anything else a value. */
uint32_t add_diagram_box(struct hv_diagram *diagram, enum hv_box_kind kind, const char *words);
/** Like add_diagram_box(), where "|" starts a row, and "qty=8" is a cell with a label. */
uint32_t add_diagram_record(struct hv_diagram *diagram, const char *words);
/** Like add_diagram_box(), where "|" starts a row. */
uint32_t add_diagram_table(struct hv_diagram *diagram, const char *words);
void add_diagram_root(struct hv_diagram *diagram, const char *name, uint32_t to);

/** One box of each kind, with sharing, a loop and a cycle. */
struct hv_diagram *make_sample_diagram(void);
/** Records and a table, with a pointer as a key, a loop and a cycle. */
struct hv_diagram *make_record_diagram(void);
/** Arbitrary kinds, cells and edges; with records and tables unless `seed` is a multiple of 3. */
struct hv_diagram *make_random_diagram(uint32_t seed, uint32_t box_count);

#endif
