/* OpenSSL's queue of errors is under a pthread key. Each caller must find only its own. */
#include <openssl/err.h>
#include <openssl/rand.h>

#include "check.h"

void use_library(long number, void (*wait)(void))
{
    unsigned char byte;
    CHECK(ERR_peek_error() == 0);
    CHECK(RAND_bytes(&byte, 1) == 1);
    ERR_raise(ERR_LIB_USER, (int)number + 1);
    wait();
    CHECK(ERR_GET_REASON(ERR_get_error()) == number + 1);
    wait();
    CHECK(ERR_get_error() == 0);
    ERR_raise(ERR_LIB_USER, 1000);
}
