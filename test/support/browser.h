/* Headless Chromium, driven through the DevTools protocol on a pipe. There is one browser
 * for all the tests of a program. An error in the page fails the test. */
#ifndef HV_TEST_SUPPORT_BROWSER_H
#define HV_TEST_SUPPORT_BROWSER_H

#include "test/support/support.h"

/** Loads `url`, starting the browser if it is not running. Skips the test without Chromium, except
 * in CI. */
void browser_open(const char *url);
void browser_reload(void);
/** Makes the other of two tabs current, and creates it on first use. */
void browser_switch_tab(void);
/** While `is_offline`, the current tab's requests fail. Pending requests are aborted. */
void browser_set_offline(bool is_offline);
/** Gives the current tab a touch screen that is 360 pixels wide, until the next browser_open(). */
void browser_emulate_phone(void);
/** The group teardown function for tests that use the browser. */
int browser_quit(void **state);

/** Evaluates `expression` as JavaScript and returns it as a string. It may use $(SELECTOR), and
 * $$(SELECTOR) for an array. */
const char *browser_evaluate(const char *expression);
/** Polls until `expression` evaluates to `expected`. Fails the test after one minute. */
void browser_wait_for_value(const char *expression, const char *expected);

/* These dispatch input events at the center of the first element that `selector` matches. */
void browser_hover(const char *selector);
void browser_click(const char *selector);
void browser_double_click(const char *selector);
/** A touch, which needs browser_emulate_phone(). */
void browser_tap(const char *selector);
void browser_drag(const char *selector, int delta_x, int delta_y);
void browser_scroll(const char *selector, int delta_y);
/** `key` is a character, or a name such as "ArrowRight". */
void browser_press(const char *key);
void browser_type(const char *text);

/** Saves NAME.png in the directory $SCREENSHOTS, if that is set. */
void browser_save_screenshot(const char *name);

#endif
