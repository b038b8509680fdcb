#include "io_driver.h"

const weft_driver *const weft__default_driver = &weft_io_driver;
