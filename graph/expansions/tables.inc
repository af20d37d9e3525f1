/* The tables of expansions: EXPANSIONS(table), in order of name. Each ends with an empty row. */
EXPANSIONS(product_expansions)
