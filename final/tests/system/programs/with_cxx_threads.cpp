// Usage: with_cxx_threads WORKERS. The C++ library's ways to wait, among the tasks of that many
// workers, or with 0 among threads. On one worker, a case hangs if a wait blocks it.
#include <atomic>
#include <barrier>
#include <condition_variable>
#include <functional>
#include <future>
#include <latch>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include <weft/weft.h>

#include "check.h"

using namespace std::chrono_literals;
using Actor = std::function<void(int)>;

constexpr int ACTORS = 4;
static int workers;

static void side_by_side(Actor actor)
{
    static Actor current;
    current = actor;
    if (workers == 0) {
        std::vector<std::thread> threads;
        for (int me = 0; me < ACTORS; me++)
            threads.emplace_back(current, me);
        for (std::thread &thread : threads)
            thread.join();
        return;
    }
    weft_fn start = [](void *) {
        for (intptr_t me = 0; me < ACTORS; me++)
            CHECK(weft_go([](void *arg) { current((int)(intptr_t)arg); }, (void *)me) == 0);
    };
    CHECK(weft_run(workers, start, nullptr) == 0);
}

static void linger()
{
    std::this_thread::sleep_for(5ms);
}

// Fails the first time, so that a waiter has to take over.
static int load(int &tries)
{
    linger();
    if (++tries == 1)
        throw std::runtime_error("not yet");
    return 7;
}

static void until_it_works(std::function<void()> attempt)
{
    for (;;) {
        try {
            return attempt();
        } catch (const std::runtime_error &) {
        }
    }
}

static void statics_and_call_once()
{
    int tries = 0;
    side_by_side([&](int) {
        until_it_works([&] {
            static int setting = load(tries);
            CHECK(setting == 7);
        });
    });
    CHECK(tries == 2);

    std::once_flag flag;
    tries = 0;
    side_by_side([&](int) {
        until_it_works([&] { std::call_once(flag, load, std::ref(tries)); });
        CHECK(tries == 2);
    });
}

template <typename Mutex> static void exclusion()
{
    Mutex first;
    std::mutex second;
    int balance = 0;
    side_by_side([&](int) {
        std::scoped_lock both(first, second);
        int before = balance;
        linger();
        balance = before + 1;
    });
    CHECK(balance == ACTORS);
}

static void conditions()
{
    std::mutex mutex;
    std::condition_variable changed;
    int turn = ACTORS - 1;
    side_by_side([&](int me) {
        std::unique_lock lock(mutex);
        CHECK(!changed.wait_for(lock, 1ms, [] { return false; }));
        changed.wait(lock, [&] { return turn == me; });
        turn--;
        changed.notify_all();
    });
    CHECK(turn == -1);
}

static void futures_and_threads()
{
    std::promise<int> promise;
    std::shared_future<int> future = promise.get_future();
    side_by_side([&, future](int me) {
        if (me == 0) {
            CHECK(std::async(std::launch::async, [future] { return future.get(); }).get() == 7);
        } else if (me == 1) {
            std::thread([future] { future.wait(); }).join();
        } else if (me == 2) {
            CHECK(std::shared_future(future).get() == 7);
        } else {
            CHECK(future.wait_for(5ms) == std::future_status::timeout);
            promise.set_value(7);
        }
    });
}

static void latches_and_atomics()
{
    std::latch all_here(ACTORS);
    std::barrier<> phase(ACTORS);
    std::atomic<int> turn = ACTORS - 1;
    std::atomic<bool> done = false, seen = false;
    std::counting_semaphore<> units(0);
    side_by_side([&](int me) {
        linger();
        all_here.arrive_and_wait();
        for (int now; (now = turn) != me;)
            turn.wait(now);
        linger();
        turn--;
        turn.notify_all();
        phase.arrive_and_wait();
        CHECK(turn == -1);
        if (me == 0) {
            linger();
            units.release();
            linger();
            done = true;
            done.notify_all();
        } else if (me == 1) {
            units.acquire();
            done.wait(false);
            seen = true;
        }
        while (!seen)
            std::this_thread::yield();
    });
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    workers = atoi(argv[1]);
    statics_and_call_once(); // first: the C++ runtime has a short cut for a process with one thread
    exclusion<std::mutex>();
    exclusion<std::recursive_timed_mutex>();
    exclusion<std::shared_mutex>();
    conditions();
    futures_and_threads();
    latches_and_atomics();
}
