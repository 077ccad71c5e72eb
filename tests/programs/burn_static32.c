// build: -O0 -fno-omit-frame-pointer -m32 -static
#include "burn.h"

static void spin(void)
{
    burn(150);
}

int main(void)
{
    spin();
    return 0;
}
