#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/text/regex.h"
#include "tests/support/scanner.h"

static const regex *compile_pattern(const char *pattern)
{
    const regex *compiled;
    clika_error error;
    if (regex_compile(test_memory(), pattern, &compiled, &error) != CLIKA_OK)
        fail_test("%s: %s", pattern, error.message);
    return compiled;
}

static bool matches(const regex *compiled, const char *subject)
{
    void *scratch = arena_alloc_buffer(test_memory(), regex_scratch_bytes(compiled));
    bool found = regex_matches(compiled, (clika_string){subject, strlen(subject)}, scratch);
    arena_free_buffer(test_memory(), scratch);
    return found;
}

static void each_form_takes_one_text_and_not_another(void **state)
{
    static const char *const cases[][3] = {
        {"", "", "a"},
        {"ab", "ab", "abc"},
        {"a|", "", "aa"},
        {".", "é", "\n"},
        {"[^a-c]", "\n", "b"},
        {"[]a-]+", "]-a", "b"},
        {"[α-ω]{2}", "βγ", "βΓ"},
        {"[[:upper:]\\d]+", "A1", "a"},
        {"\\w+\\s\\S\\D\\W", "a_1\txy!", "a_1\txyz"},
        {"\\x41\\x{20AC}\\.\\n", "A€.\n", "A€x\n"},
        {"a{2,}?", "aaa", "a"},
        {"a{,2}", "a{,2}", "a"},
        {"(?:ab)+(?P<last>c)", "ababc", "abac"},
        {".*\\bis\\b.*", "it is", "this"},
        {"a\\B.", "ab", "a-"},
        {"^a$|b^c", "a", "bc"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const regex *compiled = compile_pattern(cases[i][0]);
        if (!matches(compiled, cases[i][1]) || matches(compiled, cases[i][2]))
            fail_test("%s should match \"%s\" and not \"%s\"", cases[i][0], cases[i][1], cases[i][2]);
    }
}

static void faulty_patterns_are_refused_with_their_cause(void **state)
{
    static const struct {
        const char *pattern;
        clika_status status;
        const char *cause;
    } cases[] = {
        {"(a", CLIKA_INVALID_MODEL, "unclosed"},     {"a)", CLIKA_INVALID_MODEL, "unopened"},
        {"[a", CLIKA_INVALID_MODEL, "unfinished"},   {"a\\", CLIKA_INVALID_MODEL, "unfinished"},
        {"*a", CLIKA_INVALID_MODEL, "repeat"},       {"a{3,2}", CLIKA_INVALID_MODEL, "repeat"},
        {"[z-a]", CLIKA_INVALID_MODEL, "backwards"}, {"(?i)a", CLIKA_UNSUPPORTED, "flags"},
        {"(a)\\1", CLIKA_UNSUPPORTED, "escape"},     {"(a{1000}){1000}", CLIKA_UNSUPPORTED, "too large"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const regex *compiled;
        clika_error error;
        assert_int_equal(regex_compile(test_memory(), cases[i].pattern, &compiled, &error), cases[i].status);
        assert_error(&error, cases[i].status, cases[i].cause);
    }
}

static void nested_repeats_do_not_backtrack(void **state)
{
    assert_false(matches(compile_pattern("((0*)*)*x"), text("%05000d", 0)));
}

static const char *random_pattern(int depth, unsigned *seed)
{
    static const char *const atoms[] = {"a", "b", ".", "[^a]"};
    static const char *const repeats[] = {"", "", "*", "+", "?", "{2}", "{0,2}", "{1,}"};
    const char *repeat = repeats[(size_t)rand_r(seed) % COUNT_OF(repeats)];
    if (depth == 0)
        return text("%s%s", atoms[(size_t)rand_r(seed) % COUNT_OF(atoms)], repeat);
    const char *first = random_pattern(depth - 1, seed);
    const char *second = random_pattern(rand_r(seed) % depth, seed);
    return text("(%s%s%s)%s", first, rand_r(seed) % 2 ? "|" : "", second, repeat);
}

static void random_patterns_agree_with_posix(void **state)
{
    unsigned seed = 1;
    for (int round = 0; round < 150; round++) {
        const char *pattern = random_pattern(2, &seed);
        const regex *compiled = compile_pattern(pattern);
        regex_t peer;
        assert_int_equal(regcomp(&peer, text("^%s$", pattern), REG_EXTENDED | REG_NOSUB), 0);
        /* Every text of up to five letters: the binary digits of a number, less the leading one. */
        for (unsigned number = 1; number < 64; number++) {
            char subject[6] = {0};
            for (unsigned digit = 0; number >> digit > 1; digit++)
                subject[digit] = number >> digit & 1 ? 'b' : 'a';
            if (matches(compiled, subject) != (regexec(&peer, subject, 0, NULL, 0) == 0))
                fail_test("%s on \"%s\"", pattern, subject);
        }
        regfree(&peer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_takes_one_text_and_not_another),
        cmocka_unit_test(faulty_patterns_are_refused_with_their_cause),
        cmocka_unit_test(nested_repeats_do_not_backtrack),
        cmocka_unit_test(random_patterns_agree_with_posix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
