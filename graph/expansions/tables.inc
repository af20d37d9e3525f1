/* The tables of expansions: EXPANSIONS(table), in order of name. Each ends with an empty row. */
EXPANSIONS(elementwise_expansions)
EXPANSIONS(attention_expansions)
EXPANSIONS(normalization_expansions)
EXPANSIONS(product_expansions)
EXPANSIONS(movement_expansions)
EXPANSIONS(channel_expansions)
