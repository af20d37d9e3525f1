/* The driver passes over a rule that does not parse, so this is where a typing mistake shows. */
#include "graph/passes/optimize.h"
#include "graph/rewriter/pattern.h"
#include "spec/base/integers.h"
#include "tests/support/scanner.h"

static void check_rule(const rewrite_rule *rule)
{
    if (!pattern_parse(test_memory(), rule->pattern))
        fail_test("the pattern of %s does not parse", rule->name);
    if (rule->becomes && !pattern_parse(test_memory(), rule->becomes))
        fail_test("the replacement of %s does not parse", rule->name);
    if ((rule->becomes != NULL) + (rule->build != NULL) + (rule->build_all != NULL) != 1)
        fail_test("%s needs exactly one of becomes, build and build_all", rule->name);
}

static void every_rule_parses_and_has_one_result(void **state)
{
    size_t count = 0;
    for (size_t table = 0; rewrite_table_at(table); table++) {
        for (const rewrite_rule *rule = rewrite_table_at(table); rule->name; rule++, count++)
            check_rule(rule);
    }
    assert_true(count > 0);
}

static void malformed_patterns_do_not(void **state)
{
    static const char *const malformed[] = {"", "Relu(x", "Relu(x))", "Rleu(x)", "Add|Sbu(x, y)", "Add(x y)"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        if (pattern_parse(test_memory(), malformed[i]))
            fail_test("\"%s\" parses", malformed[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rule_parses_and_has_one_result),
        cmocka_unit_test(malformed_patterns_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
