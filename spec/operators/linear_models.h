/* Linear models, and support vector machines. */
#pragma once

#include "spec/operators/classical.h"

/* Of LinearClassifier and LinearRegressor. */
typedef struct linear_attrs {
    scoring_attrs scoring;
    int64_t targets;
    const tensor *coefficients; /* a row for each target */
    const tensor *intercepts;   /* may be empty */
} linear_attrs;

typedef enum svm_kernel { SVM_LINEAR, SVM_POLYNOMIAL, SVM_RADIAL, SVM_SIGMOID } svm_kernel;

/* Of SVMClassifier and SVMRegressor. Without support vectors it is a linear model, whose one intercept is rho[0]. */
typedef struct svm_attrs {
    scoring_attrs scoring;
    svm_kernel kernel;
    float gamma, offset, degree;
    int64_t vector_count;
    const tensor *vectors, *coefficients, *rho;
    const tensor *vectors_per_class;
    const tensor *slopes, *shifts; /* of the sigmoids that turn each pair's score into a probability; may be empty */
    bool one_class;
} svm_attrs;

/* They expand into these, where pairs of classes are in the order 0-1, 0-2 ... 1-2 ...:
 *
 *   clika.SquaredDistances(x [rows, features], vectors [features, count]) -> [rows, count]
 *   clika.PairScores(similarities [rows, count], coefficients [classes - 1, count], rho [pairs], vectors_per_class)
 *       -> scores [rows, pairs], and how many pairs each class wins [rows, classes]
 *   clika.CouplePairs(each pair's probability of its first class [rows, pairs]) -> [rows, classes]
 */
typedef struct couple_attrs {
    int64_t classes;
} couple_attrs;

static inline int64_t pair_count(int64_t classes)
{
    return classes * (classes - 1) / 2;
}
