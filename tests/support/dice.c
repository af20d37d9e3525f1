#include "tests/support/dice.h"

#include <stdlib.h>

#include "tests/support/scanner.h"

seed_range test_seeds(int count)
{
    scanner in = {getenv("CLIKA_TEST_SEEDS")};
    if (!in.at)
        return (seed_range){0, count};
    int first = (int)scan_integer(&in);
    expect_mark(&in, ":");
    return (seed_range){first, (int)scan_integer(&in)};
}
