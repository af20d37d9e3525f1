/* What the expansions of ai.onnx.ml share: rows of features going in, and scores and labels coming out. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/classical.h"

/* A list that lives as long as the graph. */
value *build_list(builder *b, const tensor *list);
value *build_matrix(builder *b, const tensor *list, int64_t rows);

/* A matrix [rows, features] of this type. A vector is one row. */
value *build_rows(builder *b, value *x, clika_dtype dtype);

value *build_transformed(builder *b, value *scores, score_transform transform);
/* For each row, the label of the first of its highest scores. */
value *build_best_label(builder *b, value *scores, const tensor *labels);

/* These take the one score [rows, 1] of a model of two classes, which speaks for the second. */

/* [rows, 2], transformed. The first class gets 1 - score if that is a probability, and otherwise its negative. */
value *build_binary_scores(builder *b, value *score, bool is_probability, score_transform transform);
value *build_binary_label(builder *b, value *score, bool is_probability, const tensor *labels);
