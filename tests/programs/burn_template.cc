// build: -O0 -fno-omit-frame-pointer
#include "burn.h"

namespace kitchen
{
template <typename Fuel> struct Stove {
    static void heat(long ms)
    {
        burn(ms);
    }
};
} // namespace kitchen

int main()
{
    kitchen::Stove<int>::heat(150);
}
