// Compiled into every file in skeleton/. A main function that you wrote to try something out
// gives way to that of the tests or the demo, and does not clash with it.
#pragma GCC system_header // or clang would warn of each file that has no main
#pragma weak main
