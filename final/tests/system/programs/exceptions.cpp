// Tasks that wait while they throw and handle exceptions. Each must see only its own.
#include <exception>
#include <stdexcept>
#include <string>

#include "check.h"

namespace
{

struct WaitsWhileUnwinding {
    void (*wait)();

    ~WaitsWhileUnwinding()
    {
        wait();
        CHECK(std::uncaught_exceptions() == 1);
    }
};

void throw_and_rethrow(const std::string &own, void (*wait)())
{
    try {
        WaitsWhileUnwinding guard{wait};
        throw std::runtime_error(own);
    } catch (...) {
        std::exception_ptr outer = std::current_exception();
        try {
            throw own.size();
        } catch (size_t) {
            wait();
        }
        wait();
        CHECK(std::current_exception() == outer);
        throw;
    }
}

} // namespace

extern "C" void use_library(long number, void (*wait)())
{
    for (long round = 0; round < 3; round++) {
        std::string own = std::to_string(number * 10 + round);
        CHECK(!std::current_exception() && std::uncaught_exceptions() == 0);
        try {
            throw_and_rethrow(own, wait);
        } catch (const std::exception &error) {
            wait();
            CHECK(error.what() == own);
        }
        for (long i = 0; i < number % 3; i++)
            wait();
    }
}
