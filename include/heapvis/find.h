/* Finding closures by selector. A selector joins these tests with and, or, not and parentheses:
 *
 *     con:Order, con:Main.Order   values of a constructor
 *     type:ARR_WORDS              a closure type, or all with this prefix: type:MVAR, type:THUNK
 *     thunk, function             any thunk, any function
 *     info:0x4a3b20               an info table
 *     source:Main.hs:12           allocated in that file, or on that line of it
 *     module:Main, package:base   defined or allocated there
 *     key:go                      its census key contains this text
 *     string:"a b"                a String, Text, ByteString or byte array containing this text
 *     bytes>=4k                   a byte array of this length; also =, <, <=, >
 *     size>1M                     any closure of this size
 *     retained>1M                 any closure that retains this much: see dominators.h
 *     field:price, field:owner/2  a constructor with this field; a path as in a root
 *     field:price>=2.5            compared with a number, 'c', "string" or (only with =)
 * Constructor
 *
 * A value that has spaces, quotes or unmatched parentheses goes in double quotes. There, \" and \\
 * and \n are as in C, and \1 to \377 denote a byte in octal. */
#ifndef HEAPVIS_FIND_H
#define HEAPVIS_FIND_H

#include <heapvis/heap.h>

/** Checks the syntax of a selector, with no heap. Fails with HV_USAGE and the error's position. */
HV_API HV_MUST_USE struct hv_error *hv_selector_check(const char *selector);

struct hv_find_options {
    size_t size;
    const char *const *roots; /**< Search only the closures reachable from these. */
    const char *where;        /**< The selector. The default matches everything. */
    bool statics;             /**< Search static closures too. */
    size_t max_rows;          /**< The default is 1,000. */
    bool full_text; /**< "text" is the form that a view prints, not its first 80 characters. */
};

/** The matches, largest first: rows of "address", "bytes", "key" and "text". The fields "closures"
 *  and "bytes" cover all of them. An unknown constructor or field fails with HV_NOT_FOUND. */
HV_API HV_MUST_USE struct hv_error *
hv_find(struct hv_heap *heap, const struct hv_find_options *options, struct hv_table **out);

/** Writes the contents of the one byte array, ByteString, Text or String that matches to `path`,
 *  with mode 0600; "-" is standard output. Text is written in UTF-8. Fails with HV_NOT_FOUND unless
 *  there is exactly one. With one root and no selector, it writes that root. Of a record it writes
 * the field that a `field:` test without a comparison names, or else its unpacked Text or
 * ByteString: the only one, or the only one that `string:` matches. */
HV_API HV_MUST_USE struct hv_error *
hv_find_dump(struct hv_heap *heap, const struct hv_find_options *options, const char *path);

#endif
