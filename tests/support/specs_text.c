/* Bindings written as text. */
#include "tests/support/scanner.h"

static clika_range scan_range(scanner *in)
{
    clika_range range;
    range.min = range.opt = range.max = scan_integer(in);
    if (accept_mark(in, ":")) {
        range.opt = scan_integer(in);
        expect_mark(in, ":");
        range.max = scan_integer(in);
    }
    return range;
}

const clika_specs *specs_from_text(const char *bindings)
{
    /* Kept in the arena, where LeakSanitizer finds it. */
    clika_specs **specs = ARENA_NEW(test_memory(), clika_specs *);
    *specs = clika_specs_create();
    for (scanner in = {bindings ? bindings : ""}; peek_char(&in); accept_mark(&in, ",")) {
        const char *name = scan_name(&in);
        expect_mark(&in, "=");
        clika_specs_bind(*specs, name, scan_range(&in));
    }
    return *specs;
}
