/* Usage: with_openssl CERTIFICATE KEY. Both ends of every connection are on the one worker, with
 * blocking sockets. No server task answers until all of them have had a question. */
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "crowd.h"

#define CHECK_TLS(condition) CHECK_SAYING(condition, ERR_error_string(ERR_get_error(), NULL))
/* Much more than the send buffer, so that SSL_write has to wait too. */
#define ANSWER_SIZE (512 * 1024)
#define SEND_BUFFER (64 * 1024)

static SSL_CTX *server_side, *client_side;
static weft_waitgroup *released;
static int listener, questions;
static uint16_t port;

static void answer(int fd, void *arg)
{
    (void)arg;
    CHECK(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER}, sizeof(int)) == 0);
    SSL *tls = SSL_new(server_side);
    char id, *bytes = malloc(ANSWER_SIZE);
    CHECK_TLS(tls && bytes && SSL_set_fd(tls, fd) && SSL_accept(tls) == 1);
    CHECK_TLS(SSL_read(tls, &id, 1) == 1);
    questions++;
    CHECK(weft_waitgroup_wait(released) == 0);
    memset(bytes, id, ANSWER_SIZE);
    CHECK_TLS(SSL_write(tls, bytes, ANSWER_SIZE) == ANSWER_SIZE && SSL_shutdown(tls) >= 0);
    free(bytes);
    SSL_free(tls);
}

static void serve(void *arg)
{
    CHECK(weft_serve(listener, answer, arg) == 0);
}

static void client(int id)
{
    if (id == 0)
        CHECK(weft_go(serve, NULL) == 0);
    char address[32], bytes[4096] = {(char)id};
    snprintf(address, sizeof address, "127.0.0.1:%u", port);
    BIO *socket = BIO_new_connect(address);
    SSL *tls = SSL_new(client_side);
    CHECK_TLS(socket && tls && SSL_set1_host(tls, "localhost"));
    SSL_set_bio(tls, socket, socket);
    CHECK_TLS(SSL_connect(tls) == 1 && SSL_write(tls, bytes, 1) == 1);
    int total = 0, size;
    for (; (size = SSL_read(tls, bytes, sizeof bytes)) > 0; total += size)
        for (int i = 0; i < size; i++)
            CHECK(bytes[i] == id);
    CHECK_TLS(SSL_get_error(tls, size) == SSL_ERROR_ZERO_RETURN && total == ANSWER_SIZE);
    SSL_free(tls);
}

static int count_waiting(void)
{
    return questions;
}

static void release_all(void)
{
    CHECK(shutdown(listener, SHUT_RDWR) == 0 && weft_waitgroup_done(released) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    server_side = SSL_CTX_new(TLS_server_method());
    client_side = SSL_CTX_new(TLS_client_method());
    CHECK_TLS(server_side && SSL_CTX_use_certificate_chain_file(server_side, argv[1]) &&
              SSL_CTX_use_PrivateKey_file(server_side, argv[2], SSL_FILETYPE_PEM));
    CHECK_TLS(client_side && SSL_CTX_load_verify_locations(client_side, argv[1], NULL));
    SSL_CTX_set_verify(client_side, SSL_VERIFY_PEER, NULL);
    CHECK(weft_waitgroup_create(&released) == 0 && weft_waitgroup_add(released, 1) == 0);
    CHECK((listener = weft_listen(NULL, &port)) >= 0);
    run_crowd();
    close(listener);
    weft_waitgroup_destroy(released);
    SSL_CTX_free(server_side);
    SSL_CTX_free(client_side);
    return 0;
}
