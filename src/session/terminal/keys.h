/* Input events. A key that types a character is its code point. */
#ifndef HV_SESSION_TERMINAL_KEYS_H
#define HV_SESSION_TERMINAL_KEYS_H

#define HV_KEY_CONTROL(letter) ((letter) & 0x1f)

enum : int {
    HV_KEY_TAB = '\t',
    HV_KEY_ENTER = '\r',
    HV_KEY_ESCAPE = 0x1b,
    HV_KEY_BACKSPACE = 0x7f,

    HV_KEY_NONE = 0x110000, /**< A timeout, or another event after which to repaint. */
    HV_KEY_INTERRUPT,       /**< SIGINT. */
    HV_KEY_HANGUP,          /**< The terminal is closed. Every later event is this one too. */
    HV_KEY_UP,
    HV_KEY_DOWN,
    HV_KEY_LEFT,
    HV_KEY_RIGHT,
    HV_KEY_PAGE_UP,
    HV_KEY_PAGE_DOWN,
    HV_KEY_HOME,
    HV_KEY_END,
    HV_KEY_DELETE,
    HV_KEY_BACK_TAB,
    HV_KEY_F1,
};

#endif
