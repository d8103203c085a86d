#include "cli/serve.h"

#include "base/scratch.h"
#include "view/http/server.h"

#include <fcntl.h>
#include <malloc.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { USUAL_PORT = 8645, NICENESS = 10, NAP_MICROSECONDS = 100000, NAPS_AFTER_FAILURE = 50 };

/* Any user can read a command line, so the browser gets the address, with its token, through a private file. */
static bool write_redirect(const char *address, tmill__path folder, tmill__path page) {
    if (!tmill__make_scratch_folder(tmill__tmpdir(), "tracemill-view-", folder) ||
        tmill__make_path(page, NULL, "%s/open.html", folder) != TMILL_OK)
        return false;
    const int file = open(page, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return false;
    const int size = dprintf(file,
                             "<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0;url=%s\">\n"
                             "<a href=\"%s\">Open the viewer</a>\n",
                             address, address);
    return !close(file) && size > 0;
}

/* Only on the user's own desktop. The address is printed anyway, so a failure is not reported. The caller removes
 * `folder`. */
static void open_browser(const char *address, tmill__path folder) {
    posix_spawn_file_actions_t quiet;
    posix_spawnattr_t apart; /* so that Ctrl-C here does not close the browser */
    pid_t child = 0;
    tmill__path page;
    if (getenv("SSH_CONNECTION") || (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY"))) return;
    if (!write_redirect(address, folder, page)) return;
    posix_spawn_file_actions_init(&quiet);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&apart);
    posix_spawnattr_setflags(&apart, POSIX_SPAWN_SETSID);
    posix_spawnp(&child, "xdg-open", &quiet, &apart, (char *[]){"xdg-open", page, NULL}, environ);
    posix_spawnattr_destroy(&apart);
    posix_spawn_file_actions_destroy(&quiet);
}

static tmill_status announce(tmill__session *session, const tmill__server *server, bool browse, tmill__path redirect) {
    const struct passwd *user = getpwuid(getuid());
    char address[128], host[HOST_NAME_MAX + 1] = "HOST";
    tmill__buffer text = {0};
    gethostname(host, sizeof host - 1);
    snprintf(address, sizeof address, "http://127.0.0.1:%u/?token=%s", server->port, server->token);
    tmill__buffer_format(&text,
                         "%s\nFrom another computer, run this there first:\n  ssh -L %u:127.0.0.1:%u %s%s%s\n"
                         "Ctrl-C stops the viewer.\n",
                         address, server->port, server->port, user ? user->pw_name : "", user ? "@" : "", host);
    tmill_status status = tmill__write_stdout(session, &text);
    free(text.at);
    if (status == TMILL_OK && browse) open_browser(address, redirect);
    return status;
}

static bool is_stopped(const tmill__session *session) { return tmill__run_check(&session->run, NULL) != TMILL_OK; }

static void print_warnings(void *session) { cli_finish(session, TMILL_OK); }

/* Returns the exit status, once the user stops it. */
static int serve(tmill__session *session, tmill__viewer *viewer) {
    const tmill_status status = tmill__viewer_load(viewer, &session->err);
    if (status != TMILL_OK) { /* a page gets a moment to learn why */
        const int exit_status = cli_finish(session, status);
        for (int i = 0; i < NAPS_AFTER_FAILURE && !is_stopped(session) && !viewer->told_failure; i++)
            usleep(NAP_MICROSECONDS);
        if (viewer->told_failure) usleep(NAP_MICROSECONDS);
        return exit_status;
    }
    /* On Linux this holds for one thread and those that it starts, so requests go before the analysis. */
    setpriority(PRIO_PROCESS, 0, TMILL_MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
    if (tmill__viewer_analyze(viewer, &session->err) != TMILL_OK && !is_stopped(session))
        tmill__log(session, TMILL_LOG_WARN, "the analysis failed: %s", viewer->error);
    malloc_trim(0);
    while (!is_stopped(session)) usleep(NAP_MICROSECONDS);
    return CLI_OK;
}

tmill_status cli_serve(tmill__session *session, int port, bool browse) {
    const bool usual = port == CLI_USUAL_PORT;
    tmill_status status = tmill__open_trace(session, session->operands[0]);
    if (status != TMILL_OK) return status;
    tmill__viewer viewer = {.run = &session->run,
                            .path = session->operands[0],
                            .loaded = print_warnings,
                            .keep_warnings = tmill__keep_warnings,
                            .context = session};
    tmill__server server;
    tmill__path redirect = "";
    tmill__catch_signals(session);
    status = tmill__server_start(&server, &viewer, usual ? USUAL_PORT : (uint16_t)port, &session->err);
    if (status != TMILL_OK && usual) status = tmill__server_start(&server, &viewer, 0, &session->err);
    if (status == TMILL_OK) status = announce(session, &server, browse, redirect);
    if (status == TMILL_OK) status = cli_exit_with(session, serve(session, &viewer));
    tmill__remove_scratch_folder(redirect);
    tmill__server_stop(&server);
    tmill__viewer_free(&viewer);
    return status;
}
