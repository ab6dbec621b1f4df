/* Internal interface of the printer. Text forms nest as deeply as the heap does, so it keeps the
 * expressions that are in progress on an explicit stack. */
#ifndef HV_VIEW_TEXT_PRINTER_H
#define HV_VIEW_TEXT_PRINTER_H

#include "view/text/line_breaks.h"
#include "view/text/node_format.h"

/** The precedence of an expression, or the minimum that its context requires, as in `showsPrec`. An
 *  operator has its declared one, from 0 to 9. */
enum hv_precedence : uint8_t {
    HV_PRECEDENCE_LOWEST = 0,
    HV_PRECEDENCE_NEGATION = 6,
    HV_PRECEDENCE_APPLICATION = 10,
    HV_PRECEDENCE_ATOM = 11,
};

enum hv_syntax : uint8_t {
    HV_SYNTAX_ENCLOSED, /**< (a,b) */
    HV_SYNTAX_PREFIX,   /**< C a b */
    HV_SYNTAX_INFIX,    /**< a :+ b */
    HV_SYNTAX_LIST,     /**< [a,b] */
    HV_SYNTAX_CELLS,    /**< a:b:rest */
    HV_SYNTAX_RECORD,   /**< C {x = a, y = b} */
    HV_SYNTAX_UNBOXED,  /**< (# a,b #) */
    HV_SYNTAX_CODE,     /**< {a + b} */
};

/** An expression whose operands are being printed: the slots of `node`, or the children of `term`.
 */
struct hv_expression {
    const struct hv_term *term;
    uint32_t node;       /**< In a list, it advances from cell to cell. */
    uint32_t head_slot;  /**< In a list, the slot of the cell's head; its tail is the next one. */
    uint32_t next_index; /**< Of a slot, a gap in code, or a child relative to `term`. */
    enum hv_syntax syntax;
    bool is_parenthesised, is_started;
};

struct hv_printer {
    struct hv_formatter *formatter;
    const struct hv_map *map;
    GString *out;
    GArray *stack;         /**< struct hv_expression */
    GArray *breaks;        /**< struct hv_break, or nullptr. */
    size_t max_characters; /**< Printing can stop at any point after this many. */
};

/* printer.c. Printing an operand can reallocate the stack, so it is the last step of a caller. */

/** Pushes `expression`, in parentheses if `precedence` is less than `context`. */
void hv_printer_open(struct hv_printer *printer, struct hv_expression expression,
                     enum hv_precedence precedence, enum hv_precedence context);
/** Pops the innermost expression, and appends its closing bracket. */
void hv_printer_close(struct hv_printer *printer);
/** Appends `separator`, and allows a line break before any trailing space of it. */
void hv_printer_separate(struct hv_printer *printer, const char *separator);
/** Parenthesises the number that was appended at `start`, if it is negative and `context` needs it.
 */
void hv_printer_finish_number(struct hv_printer *printer, size_t start, enum hv_precedence context);
/** Returns the node that the text shows in a slot, or nullptr if it is truncated. */
struct hv_node *hv_printer_get_target(const struct hv_map *map, const struct hv_node *node,
                                      uint32_t index);
/** Starts to print a node, or its name; an ellipsis if `node` is nullptr. */
void hv_printer_start_reference(struct hv_printer *printer, struct hv_node *node,
                                enum hv_precedence context);

void hv_printer_start_list(struct hv_printer *printer, const struct hv_node *node,
                           uint32_t head_slot, enum hv_precedence context);

/* term_printer.c */

void hv_printer_start_term(struct hv_printer *printer, uint32_t id, const struct hv_term *term,
                           enum hv_precedence context);
/** Starts the next operand of `expression`, which has a term, or closes it. */
void hv_printer_continue_term(struct hv_printer *printer, struct hv_expression *expression);

#endif
