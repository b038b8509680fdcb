// Boost.Context and Boost.Fiber, with the pooled stacks that their manual advises for many fibers.
#include <boost/context/fiber.hpp>
#include <boost/fiber/all.hpp>
#include <vector>

#include "../bench.h"

namespace context = boost::context;
namespace fibers = boost::fibers;

static double resume(long, unsigned)
{
    context::fiber fiber{[](context::fiber &&caller) -> context::fiber {
        for (;;)
            caller = std::move(caller).resume();
    }};
    int64_t start = now_ns();
    for (long i = 0; i < SWITCHES; i++)
        fiber = std::move(fiber).resume();
    return ns_each(start, SWITCHES);
}

template <typename Body> static void run_all(long count, Body body)
{
    static fibers::pooled_fixedsize_stack stacks;
    std::vector<fibers::fiber> all;
    all.reserve(count);
    for (long i = 0; i < count; i++)
        all.emplace_back(std::allocator_arg, stacks, body, i);
    for (auto &fiber : all)
        fiber.join();
}

static double yield(long size, unsigned)
{
    int64_t start = now_ns();
    run_all(size, [size](long) {
        for (long turns = SWITCHES / size; turns > 0; turns--)
            boost::this_fiber::yield();
    });
    return ns_each(start, SWITCHES);
}

static double spawn(long size, unsigned)
{
    int64_t start = now_ns();
    for (long wave = 0; wave < SPAWNS / size; wave++)
        run_all(size, [](long) {});
    return ns_each(start, SPAWNS);
}

static double round_trip(long, unsigned)
{
    fibers::unbuffered_channel<int> ping, pong;
    int64_t start = now_ns();
    run_all(2, [&](long side) {
        for (long i = 0; i < ROUND_TRIPS; i++) {
            if (side) {
                pong.push(ping.value_pop());
            } else {
                ping.push(0);
                pong.value_pop();
            }
        }
    });
    return ns_each(start, ROUND_TRIPS);
}

int main(int argc, char **argv)
{
    static const bench_case cases[] = {
        {"resume", resume}, {"yield", yield}, {"spawn", spawn}, {"round-trip", round_trip}, {},
    };
    return run_case(cases, argc, argv);
}
