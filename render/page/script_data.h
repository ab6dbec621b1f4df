/* A page's script, and its data. */
#ifndef HV_RENDER_PAGE_SCRIPT_DATA_H
#define HV_RENDER_PAGE_SCRIPT_DATA_H

#include <jansson.h>

/** json_dumpf(), for the inside of a <script> element: no text in `json` can end that element. */
void hv_script_data_write(const json_t *json, size_t flags, FILE *out);

/** An inline module cannot be imported, so concatenated modules are bundled into one by removing
 *  their import declarations. That requires unique top-level names (a duplicate is a syntax error
 * in the browser) and named imports without "as" (eslint.config.mjs enforces it). The caller frees
 * the result. */
char *hv_script_bundle_modules(const char *modules);

#endif
