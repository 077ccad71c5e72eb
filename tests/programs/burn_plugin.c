// build: -O0 -fno-omit-frame-pointer -shared -fPIC
#include "burn.h"

void plugin_work(void)
{
    burn(100);
}
