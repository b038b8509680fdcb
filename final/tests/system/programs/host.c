/* Loads the plug-in that is named, runs it, and unloads it. */
#include <dlfcn.h>
#include <string.h>

#include "check.h"

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    void *plugin = dlopen(argv[1], RTLD_NOW);
    CHECK_SAYING(plugin, dlerror());
    int (*plugin_main)(void) = (int (*)(void))dlsym(plugin, "plugin_main");
    CHECK(plugin_main);
    int result = plugin_main();
    CHECK(dlclose(plugin) == 0);
    CHECK(usleep(1) == 0);
    puts(strerror(-result));
    return result != 0;
}
