/* The operator families: FAMILY(schemas, kernels), in order of name. Each table ends with an empty row. */
FAMILY(activation_schemas, activation_kernels)
FAMILY(arithmetic_schemas, arithmetic_kernels)
FAMILY(cast_schemas, cast_kernels)
FAMILY(logic_schemas, logic_kernels)
FAMILY(product_schemas, product_kernels)
FAMILY(unary_schemas, unary_kernels)
FAMILY(view_schemas, view_kernels)
