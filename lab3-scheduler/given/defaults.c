#include "driver.h"

const weft_driver *const weft__default_driver = &weft_basic_driver;
