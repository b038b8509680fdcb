#include "timer_driver.h"

const weft_driver *const weft__default_driver = &weft_timer_driver;
