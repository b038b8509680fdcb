/* Usage: with_libcurl URL PID. That process, the HTTP example, has been stopped with SIGSTOP. It is
 * continued once every client has sent its request. */
#include <curl/curl.h>

#include "crowd.h"

static const char *url;
static pid_t server;
static int requests_sent;

static int on_trace(CURL *curl, curl_infotype type, char *data, size_t size, void *arg)
{
    (void)curl, (void)data, (void)size, (void)arg;
    requests_sent += type == CURLINFO_HEADER_OUT;
    return 0;
}

static void expect(CURL *curl, const char *wanted)
{
    char body[64] = "";
    FILE *sink = fmemopen(body, sizeof body, "w");
    CHECK(sink);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, sink);
    CURLcode code = curl_easy_perform(curl);
    fclose(sink);
    CHECK_SAYING(code == CURLE_OK, curl_easy_strerror(code));
    CHECK_SAYING(strcmp(body, wanted) == 0, body);
}

static void client(int id)
{
    CURL *curl = curl_easy_init();
    CHECK(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
    curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, on_trace);
    expect(curl, "Hello, world!\n");

    static const char upload[CLIENTS * 1000];
    char wanted[64];
    snprintf(wanted, sizeof wanted, "Received %d bytes.\n", id * 1000);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, id * 1000L);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, upload);
    expect(curl, wanted);
    long new_connections = -1;
    curl_easy_getinfo(curl, CURLINFO_NUM_CONNECTS, &new_connections);
    CHECK(new_connections == 0);
    curl_easy_cleanup(curl);
}

static int count_waiting(void)
{
    return requests_sent;
}

static void release_all(void)
{
    CHECK(kill(server, SIGCONT) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    url = argv[1];
    server = atoi(argv[2]);
    CHECK(server > 0 && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    run_crowd();
    curl_global_cleanup();
    return 0;
}
