/* HTTP/1.0 and 1.1 for both servers: bytes in, bytes out, and no IO or allocation. A request may be
 * cut anywhere, and one read may hold many. To serve something else, change http_respond. */
#ifndef HTTP_H
#define HTTP_H

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <http_parser.h>

#define HTTP_HEADER_LIMIT 8192
#define HTTP_BODY_LIMIT (1024 * 1024)
/* With its header. Parsing goes on only while the output has this much room. */
#define HTTP_LONGEST_RESPONSE 256

typedef struct http_session {
    http_parser parser;

    /* The request that is arriving. */
    bool in_request;
    bool expects_continue;
    int expect_matched; /* how much of "expect" this header's name has matched, or -1 */
    size_t body_size;

    bool progressed; /* a request began or ended in the last http_answer */
    bool closing;    /* the output ends with the last response */
    /* The client may still be sending. A close with unread input resets the connection, which can
     * destroy the response, so the server should shut down its side and read to the end first. */
    bool must_drain;

    size_t parsed, input_size, output_size;
    /* Small, so that a session and the calls above it fit in one page of a task's stack. */
    char input[1024];
    char output[1024];
} http_session;

/* ---- Responses ---- */

static inline void http_append(http_session *http, const char *text)
{
    size_t size = strlen(text);
    /* A response that outgrows HTTP_LONGEST_RESPONSE ends the connection, and overruns nothing. */
    if (size > sizeof http->output - http->output_size) {
        size = sizeof http->output - http->output_size;
        http->closing = true;
    }
    // NOLINTNEXTLINE(bugprone-not-null-terminated-result): the output is counted
    memcpy(http->output + http->output_size, text, size);
    http->output_size += size;
}

/* snprintf would be slower, and would touch another page of the stack. */
static inline void http_append_number(http_session *http, size_t number)
{
    char digits[24] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    http_append(http, first);
}

static inline void http_reply(http_session *http, const char *status, const char *body)
{
    http_append(http, "HTTP/1.1 ");
    http_append(http, status);
    http_append(http, "\r\nContent-Type: text/plain\r\nContent-Length: ");
    http_append_number(http, strlen(body));
    if (http->closing)
        http_append(http, "\r\nConnection: close");
    else if (http->parser.http_minor == 0)
        http_append(http, "\r\nConnection: keep-alive");
    http_append(http, "\r\n\r\n");
    if (http->parser.method != HTTP_HEAD)
        http_append(http, body);
}

static inline void http_respond(http_session *http)
{
    enum http_method method = http->parser.method;
    if (method == HTTP_GET || method == HTTP_HEAD) {
        http_reply(http, "200 OK", "Hello, world!\n");
    } else if (method == HTTP_POST || method == HTTP_PUT) {
        char body[48];
        snprintf(body, sizeof body, "Received %zu bytes.\n", http->body_size);
        http_reply(http, "200 OK", body);
    } else {
        http_reply(http, "501 Not Implemented", "Use GET, HEAD, POST or PUT.\n");
    }
}

/* Nobody knows where the next request would begin, so this is the last response. */
static inline void http_refuse(http_session *http, enum http_errno error)
{
    http->closing = http->must_drain = true;
    if (error == HPE_HEADER_OVERFLOW)
        http_reply(http, "431 Request Header Fields Too Large", "The header is too long.\n");
    else if (http->body_size > HTTP_BODY_LIMIT)
        http_reply(http, "413 Content Too Large", "The body is too long.\n");
    else if (error == HPE_CB_headers_complete)
        http_reply(http, "505 HTTP Version Not Supported", "Use HTTP/1.0 or HTTP/1.1.\n");
    else
        http_reply(http, "400 Bad Request", "That is not an HTTP request.\n");
}

/* ---- The parser's callbacks. Text comes in pieces; -1 refuses the request. ---- */

static inline int http_on_begin(http_parser *parser)
{
    http_session *http = parser->data;
    http->in_request = http->progressed = true;
    http->expects_continue = false;
    http->expect_matched = 0;
    http->body_size = 0;
    return 0;
}

static inline int http_on_name(http_parser *parser, const char *text, size_t size)
{
    http_session *http = parser->data;
    for (size_t i = 0; i < size && http->expect_matched >= 0; i++) {
        char wanted = "expect"[http->expect_matched];
        bool matches = wanted && tolower((unsigned char)text[i]) == wanted;
        http->expect_matched = matches ? http->expect_matched + 1 : -1;
    }
    return 0;
}

/* HTTP defines no other expectation than 100-continue. */
static inline int http_on_value(http_parser *parser, const char *text, size_t size)
{
    (void)text, (void)size;
    http_session *http = parser->data;
    http->expects_continue |= http->expect_matched == (int)strlen("expect");
    http->expect_matched = 0;
    return 0;
}

static inline int http_on_headers(http_parser *parser)
{
    http_session *http = parser->data;
    if ((parser->flags & F_CONTENTLENGTH) && parser->content_length > HTTP_BODY_LIMIT)
        http->body_size = HTTP_BODY_LIMIT + 1;
    if (parser->http_major != 1 || http->body_size > HTTP_BODY_LIMIT)
        return -1;
    if (http->expects_continue && parser->http_minor > 0)
        http_append(http, "HTTP/1.1 100 Continue\r\n\r\n");
    return 0;
}

static inline int http_on_body(http_parser *parser, const char *text, size_t size)
{
    (void)text;
    http_session *http = parser->data;
    http->body_size += size;
    return http->body_size > HTTP_BODY_LIMIT ? -1 : 0;
}

static inline int http_on_end(http_parser *parser)
{
    http_parser_pause(parser, 1);
    return 0;
}

/* ---- For the servers ---- */

/* Call once, before any session. */
static inline void http_set_up(void)
{
    http_parser_set_max_header_size(HTTP_HEADER_LIMIT);
}

/* The session must not move afterwards. */
static inline void http_begin(http_session *http)
{
    memset(http, 0, offsetof(http_session, input));
    http_parser_init(&http->parser, HTTP_REQUEST);
    http->parser.data = http;
}

static inline bool http_needs_input(const http_session *http)
{
    return http->parsed == http->input_size;
}

/* The server has put `size` new bytes in `input`. */
static inline void http_received(http_session *http, size_t size)
{
    http->parsed = 0;
    http->input_size = size;
}

static inline void http_finish_request(http_session *http, bool stopping)
{
    http_parser_pause(&http->parser, 0);
    http->in_request = false;
    http->progressed = true;
    bool wants_more = http_should_keep_alive(&http->parser);
    http->closing = !wants_more || http->parser.upgrade || (stopping && http_needs_input(http));
    http->must_drain = http->closing && (wants_more || !http_needs_input(http));
    http_respond(http);
    http->parser.method = HTTP_GET; /* what follows a HEAD may be too broken to have a method */
}

/* Replaces the output with the responses to as much of the input as there is room for. While
 * `stopping`, the request that ends the input also ends the connection. */
static inline void http_answer(http_session *http, bool stopping)
{
    static const http_parser_settings callbacks = {
        .on_message_begin = http_on_begin,
        .on_header_field = http_on_name,
        .on_header_value = http_on_value,
        .on_headers_complete = http_on_headers,
        .on_body = http_on_body,
        .on_message_complete = http_on_end,
    };
    http->output_size = 0;
    http->progressed = false;
    while (!http->closing && !http_needs_input(http) &&
           http->output_size + HTTP_LONGEST_RESPONSE <= sizeof http->output) {
        http->parsed += http_parser_execute(&http->parser, &callbacks, http->input + http->parsed,
                                            http->input_size - http->parsed);
        enum http_errno error = HTTP_PARSER_ERRNO(&http->parser);
        if (error == HPE_PAUSED)
            http_finish_request(http, stopping);
        else if (error != HPE_OK)
            http_refuse(http, error);
    }
}

#endif
