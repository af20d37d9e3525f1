/* The tables of rewrite rules: RULES(stage, table). Stages run in order, each until no rule applies; within one, a node
 * meets the tables in this order. See graph/passes/optimize.c. */

/* STAGE_SIMPLIFY: drop what does nothing, and put what remains in one form. */
RULES(STAGE_SIMPLIFY, arithmetic_rules)
RULES(STAGE_SIMPLIFY, movement_rules)
RULES(STAGE_SIMPLIFY, coding_rules)

/* STAGE_FUSE: recognise what is spelled out. Quantized weights are still quantized. */
RULES(STAGE_FUSE, quantized_product_rules)
RULES(STAGE_FUSE, coded_weight_rules)
RULES(STAGE_FUSE, activation_rules)
RULES(STAGE_FUSE, lookup_rules)
RULES(STAGE_FUSE, convolution_folding_rules)
RULES(STAGE_FUSE, normalization_rules)
RULES(STAGE_FUSE, rotary_rules)
RULES(STAGE_FUSE, attention_rules)
RULES(STAGE_FUSE, attention_operand_rules)

/* STAGE_LOWER: choose kernels and layouts, and pack weights. */
RULES(STAGE_LOWER, movement_rules)
RULES(STAGE_LOWER, precision_rules)
RULES(STAGE_LOWER, product_lowering_rules)
RULES(STAGE_LOWER, recurrent_lowering_rules)
RULES(STAGE_LOWER, convolution_lowering_rules)
RULES(STAGE_LOWER, volume_rules)
RULES(STAGE_LOWER, layout_rules)

/* STAGE_EPILOGUE: fold what follows a kernel into it. */
RULES(STAGE_EPILOGUE, movement_rules)
RULES(STAGE_EPILOGUE, epilogue_rules)
RULES(STAGE_EPILOGUE, product_movement_rules)
RULES(STAGE_EPILOGUE, integer_coding_rules)
RULES(STAGE_EPILOGUE, attention_operand_rules)

/* STAGE_CHAIN: join finished kernels whose tensors would otherwise leave the cache. */
RULES(STAGE_CHAIN, separable_rules)
RULES(STAGE_CHAIN, pointwise_rules)
RULES(STAGE_CHAIN, convolution_input_rules)
RULES(STAGE_CHAIN, subnormal_rules)

/* STAGE_DEMAND: compute only the positions that are read. */
RULES(STAGE_DEMAND, position_rules)

/* STAGE_FORMULAS: take the elementwise operators that are left through memory together. */
RULES(STAGE_FORMULAS, formula_rules)
