/* The names of all the constructors that a program defines, whether or not they have a value. */
#ifndef HV_GHC_NAMES_CONSTRUCTOR_NAMES_H
#define HV_GHC_NAMES_CONSTRUCTOR_NAMES_H

#include "ghc/program.h"

/** A sorted array of `const char *` such as "main:Main.Order", which `program` owns. It is empty if
 *  the source does not record them. The first call reads the program's files. */
const GArray *hv_program_get_constructor_names(struct hv_program *program);

#endif
