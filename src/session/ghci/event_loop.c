/* The companion's single-threaded event loop. It handles GHCi's commands, the outcomes of jobs and
 * HTTP requests, and updates an open page after statements at the prompt. */
#include "session/ghci/commands.h"
#include "session/web/server.h"

#include <poll.h>
#include <time.h>

/* GHCi does not report that a statement has run, so its CPU time is sampled. The page is updated
 * once GHCi has done some work and then become idle. */
static constexpr int64_t SAMPLE_INTERVAL_US = 100000;
static constexpr int64_t MIN_WORK_CPU_US = 1500;
static constexpr int64_t MAX_IDLE_CPU_US = SAMPLE_INTERVAL_US / 10;

struct idle_detector {
    int64_t next_sample_time;
    int64_t sample_cpu_us,
        update_cpu_us; /* GHCi's CPU time at the last sample and the last update. */
};

static int64_t get_cpu_time_us(int pid)
{
    clockid_t clock;
    struct timespec cpu_time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &cpu_time) != 0)
        return 0;
    return cpu_time.tv_sec * G_USEC_PER_SEC + cpu_time.tv_nsec / 1000;
}

static void update_page(struct hv_explorer *explorer, const char *step)
{
    HV_AUTO(hv_error) error =
        hv_explorer_update(explorer, (struct hv_update){step, .if_changed = true});
    if (error)
        hv_explorer_set_message(explorer, hv_error_message(error));
}

static void update_page_when_idle(struct idle_detector *detector, struct hv_explorer *explorer)
{
    if (g_get_monotonic_time() < detector->next_sample_time)
        return;
    int64_t cpu_us = get_cpu_time_us(explorer->connection->pid);
    if (cpu_us - detector->update_cpu_us >= MIN_WORK_CPU_US &&
        cpu_us - detector->sample_cpu_us < MAX_IDLE_CPU_US && !explorer->forcing) {
        update_page(explorer, "at the prompt");
        detector->update_cpu_us = cpu_us = get_cpu_time_us(explorer->connection->pid);
    }
    detector->sample_cpu_us = cpu_us;
    detector->next_sample_time = g_get_monotonic_time() + SAMPLE_INTERVAL_US;
}

static void handle_job_outcome(struct hv_explorer *explorer, const char *outcome)
{
    g_autofree char *name = g_steal_pointer(&explorer->forcing);
    explorer->is_stopping = false;
    if (!name)
        return;
    g_autofree char *exception = hv_explorer_format_exception(name, outcome);
    g_autofree char *step = g_strconcat(":eval ", name, nullptr);
    hv_explorer_set_message(explorer, nullptr);
    update_page(explorer, step);
    if (exception)
        hv_explorer_set_message(explorer, exception);
}

static int get_poll_timeout_ms(const struct hv_prompt *prompt, bool is_sampling)
{
    int64_t timeout_ms = is_sampling ? SAMPLE_INTERVAL_US / 1000 : G_MAXINT;
    if (prompt->server)
        timeout_ms = MIN(timeout_ms, hv_server_get_timeout_ms(prompt->server));
    if (prompt->reply)
        timeout_ms = MIN(timeout_ms, (prompt->reply_time - g_get_monotonic_time()) / 1000 + 1);
    return (int)MAX(timeout_ms, 0);
}

/* Returns false once GHCi has exited. */
static bool run_iteration(struct hv_prompt *prompt, struct idle_detector *detector)
{
    struct hv_connection *connection = prompt->connection;
    bool is_sampling = prompt->server && hv_server_has_clients(prompt->server) &&
                       hv_explorer_has_content(prompt->explorer) && !prompt->trace;
    struct pollfd sources[] = {
        [HV_CHANNEL_COMMAND] = {connection->channels[HV_CHANNEL_COMMAND], POLLIN},
        [HV_CHANNEL_JOB] = {connection->channels[HV_CHANNEL_JOB], POLLIN},
        {prompt->server ? hv_server_get_fd(prompt->server) : -1, POLLIN},
    };
    poll(sources, G_N_ELEMENTS(sources), get_poll_timeout_ms(prompt, is_sampling));

    for (enum hv_channel channel = 0; channel <= HV_CHANNEL_JOB; channel++) {
        if (!sources[channel].revents)
            continue;
        const char *line = hv_connection_receive(connection, channel);
        if (!line)
            return false;
        if (channel == HV_CHANNEL_COMMAND)
            hv_prompt_execute_line(prompt, line);
        else
            handle_job_outcome(prompt->explorer, line);
    }
    if (prompt->reply && g_get_monotonic_time() >= prompt->reply_time) {
        hv_connection_send(connection, HV_CHANNEL_COMMAND, "%s", prompt->reply);
        g_clear_pointer(&prompt->reply, g_free);
    }
    if (is_sampling)
        update_page_when_idle(detector, prompt->explorer);
    if (prompt->server)
        hv_server_handle_requests(prompt->server);
    return true;
}

struct hv_error *hv_ghci_run_event_loop(FILE *out, FILE *errors)
{
    int channels[HV_CHANNEL_COUNT];
    for (int i = 0; i < HV_CHANNEL_COUNT; i++)
        channels[i] = HV_FIRST_CHANNEL_FD + i;
    HV_AUTO(hv_connection) connection = hv_connection_new(channels);
    HV_TRY(hv_connection_read_handshake(connection));
    HV_AUTO(hv_explorer) explorer =
        hv_explorer_new(connection, nullptr, nullptr, HV_MAX_HISTORY_FRAMES);
    HV_AUTO(hv_explorer) print_explorer = hv_explorer_new(connection, nullptr, nullptr, 1);
    explorer->keep_names = print_explorer->keep_names = true;

    struct hv_prompt prompt = {
        connection, out, errors, explorer, print_explorer, .last_explorer = explorer};
    struct idle_detector detector = {};
    while (run_iteration(&prompt, &detector))
        continue;
    hv_server_close(prompt.server);
    hv_prompt_deinit(&prompt);
    return nullptr;
}
