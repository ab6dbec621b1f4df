/* GHC's encoding of Haskell names as symbols: `base_GHCziBase_zpzp_info` is GHC.Base.++ */
#ifndef HV_GHC_NAMES_MANGLING_H
#define HV_GHC_NAMES_MANGLING_H

#include "target/records.h"

/** The Z-encoding of valid UTF-8, as a new string. */
char *hv_z_encode(const char *name);
/** Its inverse, as a new string; nullptr if `encoded` is not a Z-encoding. */
char *hv_z_decode(const char *encoded);

/** Sets the package, module and name of `origin`, allocated in `strings`, from the symbol of
 *  Haskell code or a static closure. False for any other symbol, such as the runtime's. */
bool hv_demangle_symbol(const char *symbol, GStringChunk *strings, struct hv_origin *origin);

/** The name in the source for that of a worker, a specialisation or a field's selector: "go" for
 *  "$wgo". The result is part of `name`, or is allocated in `strings`. */
const char *hv_binding_get_source_name(const char *name, GStringChunk *strings);

/** Where the name starts in "Data.Map.!" or "Main.go"; nullptr if there is no module before it. */
const char *hv_skip_module_prefix(const char *qualified);

#endif
