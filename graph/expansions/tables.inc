/* The tables of expansions: EXPANSIONS(table), in order of name. Each ends with an empty row. */
EXPANSIONS(attention_expansions)
EXPANSIONS(channel_expansions)
EXPANSIONS(elementwise_expansions)
EXPANSIONS(movement_expansions)
EXPANSIONS(normalization_expansions)
EXPANSIONS(product_expansions)
EXPANSIONS(recurrent_expansions)
EXPANSIONS(sequence_expansions)
