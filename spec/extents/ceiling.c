/* Sizes that grow with a count which only the run knows are largest where that count meets its ceiling. */
#include "spec/extents/expression.h"

static bool term_depends_on_data(const term *product)
{
    bool depends = false;
    for (expression *const *factor = product->factors; *factor; factor++)
        depends |= (*factor)->depends_on_data;
    return depends;
}

static extent polynomial_ceiling(extent size)
{
    const expression *node = size.expression;
    extent sum = extent_of(0);
    for (const term *part = node->terms; part < node->terms + node->term_count; part++) {
        bool varies = term_depends_on_data(part);
        extent product = extent_of(part->coefficient);
        for (expression *const *factor = part->factors; *factor; factor++) {
            if (varies && (*factor)->range.min < 0)
                return size;
            product = extent_mul(product, extent_ceiling((extent){.expression = *factor}));
        }
        /* What is taken away is at least 0. */
        if (!varies || part->coefficient > 0)
            sum = extent_add(sum, product);
    }
    return sum;
}

static extent raised(extent size)
{
    const extent *operands = size.expression->operands;
    switch (size.expression->kind) {
    case EXPRESSION_DATA:
        return extent_is(operands[0], 0) ? size : operands[0];
    case EXPRESSION_POLYNOMIAL:
        return polynomial_ceiling(size);
    case EXPRESSION_MIN:
        return extent_min(extent_ceiling(operands[0]), extent_ceiling(operands[1]));
    case EXPRESSION_MAX:
        return extent_max(extent_ceiling(operands[0]), extent_ceiling(operands[1]));
    case EXPRESSION_FLOOR_DIV:
        if (extent_range(operands[1]).min < 1)
            return size;
        return extent_floor_div(extent_ceiling(operands[0]), operands[1]);
    case EXPRESSION_SELECT:
        return extent_max(extent_ceiling(operands[1]), extent_ceiling(operands[2]));
    case EXPRESSION_IS_ZERO:
    case EXPRESSION_LESS:
        return extent_of(1);
    default:
        return size;
    }
}

extent extent_ceiling(extent size)
{
    if (!extent_depends_on_data(size))
        return size;
    extent ceiling = raised(size);
    return extent_depends_on_data(ceiling) ? size : ceiling;
}
