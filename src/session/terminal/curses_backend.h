/* `hv_curses`: the functions of ncursesw. hv_screen_open() loads it. */
#ifndef HV_SESSION_TERMINAL_CURSES_BACKEND_H
#define HV_SESSION_TERMINAL_CURSES_BACKEND_H

#include "base/backend.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <termcap.h>

#define HV_CURSES_FUNCTIONS(X) \
    X(cbreak)                  \
    X(clearok)                 \
    X(curs_set)                \
    X(define_key)              \
    X(delscreen)               \
    X(endwin)                  \
    X(getmaxx)                 \
    X(getmaxy)                 \
    X(has_colors)              \
    X(init_pair)               \
    X(keypad)                  \
    X(newterm)                 \
    X(newwin)                  \
    X(noecho)                  \
    X(nonl)                    \
    X(noqiflush)               \
    X(reset_prog_mode)         \
    X(resize_term)             \
    X(set_escdelay)            \
    X(start_color)             \
    X(tigetstr)                \
    X(tputs)                   \
    X(use_default_colors)      \
    X(waddnwstr)               \
    X(wattr_set)               \
    X(werase)                  \
    X(wget_wch)                \
    X(wmove)                   \
    X(wrefresh)                \
    X(wtimeout)

HV_DEFINE_BACKEND(curses, HV_CURSES_FUNCTIONS)

#endif
