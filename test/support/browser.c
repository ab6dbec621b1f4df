#include "test/support/browser.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static struct {
    int pid, last_request_id;
    FILE *request_stream, *response_stream;
    char *profile_directory, *session_id, *other_session_id;
    bool is_phone;
} browser;

static void unref_json(void *json)
{
    json_decref(json);
}

static json_t *receive_message(void)
{
    g_autofree char *text = nullptr;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', browser.response_stream) <= 0)
        fail_msg("Chromium closed the DevTools pipe");
    json_t *message = add_cleanup(unref_json, json_loads(text, 0, nullptr));
    const char *event_name = json_string_value(json_object_get(message, "method"));
    if (json_object_get(message, "error") ||
        g_strcmp0(event_name, "Runtime.exceptionThrown") == 0 ||
        (g_strcmp0(event_name, "Log.entryAdded") == 0 && strstr(text, "\"source\":\"security\"")))
        fail_msg("%s", text);
    return message;
}

/* Calls the DevTools `method` and returns its result. Takes ownership of `parameters`. */
static json_t *call_method(const char *method, json_t *parameters)
{
    json_auto_t *request = json_pack("{si ss so* ss*}", "id", ++browser.last_request_id, "method",
                                     method, "params", parameters, "sessionId", browser.session_id);
    json_dumpf(request, browser.request_stream, JSON_COMPACT);
    fputc('\0', browser.request_stream);
    fflush(browser.request_stream);
    for (;;) {
        json_t *message = receive_message();
        if (json_integer_value(json_object_get(message, "id")) == browser.last_request_id)
            return json_object_get(message, "result");
    }
}

static const char *get_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void set_parent_death_signal(void *)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void emulate_device(bool is_phone)
{
    call_method("Emulation.setDeviceMetricsOverride",
                json_pack("{si si si sb}", "width", is_phone ? 360 : 1280, "height", 720,
                          "deviceScaleFactor", 1, "mobile", is_phone));
    call_method("Emulation.setTouchEmulationEnabled", json_pack("{sb}", "enabled", is_phone));
    browser.is_phone = is_phone;
}

/* Requires that there is no current tab. */
static void create_tab(void)
{
    json_t *tab = call_method("Target.createTarget", json_pack("{ss}", "url", "about:blank"));
    json_t *attach_result =
        call_method("Target.attachToTarget",
                    json_pack("{ss sb}", "targetId", get_string(tab, "targetId"), "flatten", true));
    browser.session_id = g_strdup(get_string(attach_result, "sessionId"));
    call_method("Runtime.enable", nullptr);
    call_method("Log.enable", nullptr);
    emulate_device(false);
}

static void start_browser(void)
{
    if (!g_getenv("CI") && !add_cleanup(g_free, g_find_program_in_path("chromium"))) {
        print_message("chromium is not in PATH: run 'make deps'\n");
        skip();
    }
    int request_pipe[2], response_pipe[2];
    assert_int_equal(pipe2(request_pipe, O_CLOEXEC) | pipe2(response_pipe, O_CLOEXEC), 0);
    browser.profile_directory = g_dir_make_tmp("heapvis-browser-XXXXXX", nullptr);
    const char *const *argv =
        ARGS("chromium", "--headless", "--remote-debugging-pipe", "--no-sandbox", "--disable-gpu",
             "--no-first-run", "--disable-background-networking", "--disable-component-update",
             "--disable-extensions", "--disable-dev-shm-usage", "--no-proxy-server",
             "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
             format_text("--user-data-dir=%s", browser.profile_directory), "about:blank");
    assert_true(g_spawn_async_with_pipes_and_fds(
        nullptr, argv, nullptr,
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
            G_SPAWN_STDERR_TO_DEV_NULL,
        set_parent_death_signal, nullptr, -1, -1, -1, (int[]){request_pipe[0], response_pipe[1]},
        (int[]){3, 4}, 2, &browser.pid, nullptr, nullptr, nullptr, nullptr));
    close(request_pipe[0]);
    close(response_pipe[1]);
    browser.request_stream = fdopen(request_pipe[1], "w");
    browser.response_stream = fdopen(response_pipe[0], "r");
    create_tab();
}

void browser_open(const char *url)
{
    if (!browser.pid)
        start_browser();
    if (browser.is_phone)
        emulate_device(false);
    browser_evaluate("window.isPreviousDocument = true");
    call_method("Page.navigate", json_pack("{ss}", "url", url));
    browser_wait_for_value("window.isPreviousDocument ?? document.readyState", "complete");
}

void browser_reload(void)
{
    browser_evaluate("window.isPreviousDocument = true");
    call_method("Page.reload", nullptr);
    browser_wait_for_value("window.isPreviousDocument ?? document.readyState", "complete");
}

void browser_switch_tab(void)
{
    char *previous_session_id = browser.session_id;
    browser.session_id = browser.other_session_id;
    browser.other_session_id = previous_session_id;
    if (!browser.session_id)
        create_tab();
    call_method("Page.bringToFront", nullptr);
}

void browser_emulate_phone(void)
{
    emulate_device(true);
}

void browser_set_offline(bool is_offline)
{
    call_method("Network.enable", nullptr);
    call_method("Network.setBlockedURLs",
                is_offline ? json_pack("{s[s]}", "urls", "*") : json_pack("{s[]}", "urls"));
    if (is_offline)
        browser_evaluate("window.stop()");
}

int browser_quit(void **state)
{
    if (!browser.pid)
        return 0;
    fclose(browser.request_stream); /* Chromium exits at the end of its input. */
    waitpid(browser.pid, nullptr, 0);
    fclose(browser.response_stream);
    run_program(ARGS("rm", "-rf", browser.profile_directory), nullptr);
    g_free(browser.profile_directory);
    g_free(browser.session_id);
    g_free(browser.other_session_id);
    return test_teardown(state);
}

const char *browser_evaluate(const char *expression)
{
    const char *code = format_text("(async ($, $$) => String(await (%s)))("
                                   "s => document.querySelector(s), "
                                   "s => [...document.querySelectorAll(s)])",
                                   expression);
    json_t *response = call_method("Runtime.evaluate",
                                   json_pack("{ss sb}", "expression", code, "awaitPromise", true));
    json_t *result = json_object_get(response, "result");
    if (json_object_get(response, "exceptionDetails"))
        fail_msg("%s: %s", expression, get_string(result, "description"));
    return get_string(result, "value");
}

void browser_wait_for_value(const char *expression, const char *expected)
{
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    const char *value;
    while (!g_str_equal(value = browser_evaluate(expression), expected)) {
        if (g_get_monotonic_time() > deadline)
            fail_msg("%s is \"%s\" after the timeout, expected \"%s\"", expression, value,
                     expected);
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    }
}

struct point {
    double x, y;
};

/* Waits for the next paint and for all finite animations, so that element positions are stable. */
static void wait_for_animations(void)
{
    browser_evaluate("new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))");
    browser_wait_for_value(
        "document.getAnimations().some(a => a.effect.getTiming().iterations == 1)", "false");
}

static struct point get_element_center(const char *selector)
{
    browser_wait_for_value(format_text("$(`%s`) !== null", selector), "true");
    wait_for_animations();
    char *separator = nullptr;
    const char *coordinates = browser_evaluate(format_text(
        "(r => [r.x + r.width / 2, r.y + r.height / 2])($(`%s`).getBoundingClientRect())",
        selector));
    double x = g_ascii_strtod(coordinates, &separator);
    return (struct point){x, g_ascii_strtod(separator + 1, nullptr)};
}

static void dispatch_click_event(const char *type, struct point position, const char *button,
                                 int click_count)
{
    call_method("Input.dispatchMouseEvent",
                json_pack("{ss sf sf ss si}", "type", type, "x", position.x, "y", position.y,
                          "button", button, "clickCount", click_count));
}

static void dispatch_mouse_event(const char *type, struct point position, const char *button)
{
    dispatch_click_event(type, position, button, 1);
}

void browser_hover(const char *selector)
{
    dispatch_mouse_event("mouseMoved", get_element_center(selector), "none");
}

void browser_drag(const char *selector, int delta_x, int delta_y)
{
    struct point from = get_element_center(selector), to = {from.x + delta_x, from.y + delta_y};
    dispatch_mouse_event("mouseMoved", from, "none");
    dispatch_mouse_event("mousePressed", from, "left");
    if (delta_x || delta_y)
        dispatch_mouse_event("mouseMoved", to, "left");
    dispatch_mouse_event("mouseReleased", to, "left");
}

void browser_click(const char *selector)
{
    browser_drag(selector, 0, 0);
}

void browser_tap(const char *selector)
{
    struct point position = get_element_center(selector);
    call_method("Input.dispatchTouchEvent",
                json_pack("{ss s[{sf sf}]}", "type", "touchStart", "touchPoints", "x", position.x,
                          "y", position.y));
    call_method("Input.dispatchTouchEvent",
                json_pack("{ss s[]}", "type", "touchEnd", "touchPoints"));
}

void browser_double_click(const char *selector)
{
    struct point position = get_element_center(selector);
    for (int click_count = 1; click_count <= 2; click_count++) {
        dispatch_click_event("mousePressed", position, "left", click_count);
        dispatch_click_event("mouseReleased", position, "left", click_count);
    }
}

void browser_scroll(const char *selector, int delta_y)
{
    struct point position = get_element_center(selector);
    call_method("Input.dispatchMouseEvent",
                json_pack("{ss sf sf si si}", "type", "mouseWheel", "x", position.x, "y",
                          position.y, "deltaX", 0, "deltaY", delta_y));
}

void browser_press(const char *key)
{
    call_method("Input.dispatchKeyEvent", json_pack("{ss ss}", "type", "keyDown", "key", key));
    call_method("Input.dispatchKeyEvent", json_pack("{ss ss}", "type", "keyUp", "key", key));
}

void browser_type(const char *text)
{
    call_method("Input.insertText", json_pack("{ss}", "text", text));
}

void browser_save_screenshot(const char *name)
{
    const char *directory = g_getenv("SCREENSHOTS");
    if (!directory)
        return;
    wait_for_animations();
    size_t size = 0;
    g_autofree void *png =
        g_base64_decode(get_string(call_method("Page.captureScreenshot", nullptr), "data"), &size);
    assert_true(
        g_file_set_contents(format_text("%s/%s.png", directory, name), png, (gssize)size, nullptr));
}
