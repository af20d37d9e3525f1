"""Small trained models, each with its export, its inputs and its own answers."""

from dataclasses import dataclass
from functools import partial

import lightgbm
import numpy as np
import onnxmltools
import skl2onnx
import xgboost
from onnxmltools.convert.common import data_types as booster_types
from skl2onnx.common import data_types
from sklearn import (
    calibration,
    cluster,
    compose,
    datasets,
    decomposition,
    ensemble,
    feature_extraction,
    feature_selection,
    impute,
    linear_model,
    multiclass,
    multioutput,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline

ROWS, TRAINED, FEATURES = 503, 300, 8
OPSETS = {"": 18, "ai.onnx.ml": 3}


@dataclass
class Case:
    model: bytes
    feeds: dict
    expected: list  # the library's own value of each of the first outputs


def table(classes, dtype=np.float32, holes=False, targets=1):
    """classes is 0 for a regression."""
    if classes:
        x, y = datasets.make_classification(ROWS, FEATURES, n_informative=5, n_classes=classes, random_state=1)
    else:
        x, y = datasets.make_regression(ROWS, FEATURES, n_targets=targets, random_state=1)
        y /= y.std()
    if holes:
        x[np.random.default_rng(1).random(x.shape) < 0.15] = np.nan
    return (x * 10 if dtype == np.int64 else x).astype(dtype), y


def export(model, sample, options=None, types=None):
    if isinstance(model, xgboost.XGBModel | lightgbm.LGBMModel):
        convert = onnxmltools.convert_xgboost if isinstance(model, xgboost.XGBModel) else onnxmltools.convert_lightgbm
        types = [("X", booster_types.FloatTensorType([None, sample.shape[1]]))]
        return convert(model, initial_types=types).SerializeToString()
    exported = skl2onnx.to_onnx(model, sample, initial_types=types, options=options, target_opset=OPSETS)
    return exported.SerializeToString()


def answers(model, x):
    if hasattr(model, "predict_proba"):
        return [model.predict(x), model.predict_proba(x)]
    if hasattr(model, "predict"):
        return [model.predict(x)]
    result = model.transform(x)
    return [result.toarray() if hasattr(result, "toarray") else result]


def numeric(model, classes, *, named=False, options=None, **data):
    x, y = table(classes, **data)
    if named:
        y = np.array(["setosa", "Zoë", "b", "a b"])[y]
    if "random_state" in model.get_params():
        model.set_params(random_state=1)
    model.fit(x[:TRAINED], y[:TRAINED])
    return Case(export(model, x[:1], options), {"X": x[TRAINED:]}, answers(model, x[TRAINED:]))


def coded(model, classes):
    """The first two features are categories."""
    x, y = table(classes)
    x[:, :2] = np.abs(x[:, :2] * 4).astype(int)
    hints = {"categorical_feature": [0, 1]} if isinstance(model, lightgbm.LGBMModel) else {}
    model.fit(x, y, **hints)
    return Case(export(model, x[:1]), {"X": x}, answers(model, x))


def mixed_columns(last):
    x, y = table(3, holes=True)
    colours = np.array(["red", "green", "blue", "mauve"], object)[(y + np.arange(ROWS) % 2) % 3]
    colours[-5:] = "never seen"
    numbers = make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    steps = [("n", numbers, list(range(FEATURES))), ("c", preprocessing.OneHotEncoder(handle_unknown="ignore"), [8])]
    both = np.column_stack([x.astype(object), colours])
    model = make_pipeline(compose.ColumnTransformer(steps), last).fit(both[:TRAINED], y[:TRAINED])
    types = [("x", data_types.FloatTensorType([None, FEATURES])), ("colour", data_types.StringTensorType([None, 1]))]
    return Case(export(model, None, types=types), {"x": x, "colour": colours[:, None]}, answers(model, both))


def documents(vectorizer, separators=None):
    words = np.array(
        [
            "the",
            "quick",
            "brown",
            "fox,",
            "jumps",
            "over:",
            "Lazy",
            "dogs.",
            "and",
            "cats",
            "sleep",
            "all",
            "day_long",
            "42",
        ]
    )
    random = np.random.default_rng(1)
    texts = np.array([" ".join(random.choice(words, random.integers(1, 12))) for _ in range(60)], object)
    model = make_pipeline(vectorizer, linear_model.LogisticRegression()).fit(texts, np.arange(60) % 3)
    options = {id(vectorizer): {"locale": "C.UTF-8"} | ({"separators": separators} if separators else {})}
    types = [("X", data_types.StringTensorType([None, 1]))]
    return Case(export(model, None, options, types), {"X": texts[:, None]}, answers(model, texts))


def dictionaries():
    x, y = table(3)
    rows = [{f"f{i}": float(value) for i, value in enumerate(row) if value > -1} for row in x]
    model = make_pipeline(feature_extraction.DictVectorizer(sparse=False), linear_model.LogisticRegression())
    model.fit(rows, y)
    kind = data_types.DictionaryType(data_types.StringTensorType([1]), data_types.FloatTensorType([1]))
    row = rows[0] | {"unknown": 1.0}
    return Case(export(model, None, types=[("X", kind)]), {"X": row}, answers(model, [row]))


CLASSIFIERS = {
    "tree": tree.DecisionTreeClassifier,
    "forest": partial(ensemble.RandomForestClassifier, 10),
    "extra-trees": partial(ensemble.ExtraTreesClassifier, 9),
    "boosting": partial(ensemble.GradientBoostingClassifier, n_estimators=10),
    "histogram": partial(ensemble.HistGradientBoostingClassifier, max_iter=10),
    "adaboost": partial(ensemble.AdaBoostClassifier, n_estimators=5),
    "bagging": partial(ensemble.BaggingClassifier, n_estimators=3),
    "logistic": linear_model.LogisticRegression,
    "ridge": linear_model.RidgeClassifier,
    "sgd": partial(linear_model.SGDClassifier, "log_loss"),
    "linear-svc": svm.LinearSVC,
    "svc-votes": svm.SVC,
    **{f"svc-{kind}": partial(svm.SVC, kernel=kind, probability=True) for kind in ("rbf", "linear", "poly", "sigmoid")},
    "calibrated": partial(calibration.CalibratedClassifierCV, linear_model.LogisticRegression(), cv=2),
    "one-vs-rest": partial(multiclass.OneVsRestClassifier, linear_model.LogisticRegression()),
    "bayes": naive_bayes.GaussianNB,
    "bernoulli": naive_bayes.BernoulliNB,
    "neighbours": neighbors.KNeighborsClassifier,
    "perceptron": partial(neural_network.MLPClassifier, 8, max_iter=20),
    "xgboost": partial(xgboost.XGBClassifier, n_estimators=10, n_jobs=1),
    "lightgbm": partial(lightgbm.LGBMClassifier, n_estimators=10, n_jobs=1, verbose=-1),
}
REGRESSORS = {
    "tree": tree.DecisionTreeRegressor,
    "forest": partial(ensemble.RandomForestRegressor, 10),
    "boosting": partial(ensemble.GradientBoostingRegressor, n_estimators=10),
    "histogram": partial(ensemble.HistGradientBoostingRegressor, max_iter=10),
    "adaboost": partial(ensemble.AdaBoostRegressor, n_estimators=5),
    "linear": linear_model.LinearRegression,
    "svr": svm.SVR,
    "svr-poly": partial(svm.NuSVR, kernel="poly", degree=2, coef0=1),
    "linear-svr": svm.LinearSVR,
    "one-class": svm.OneClassSVM,
    "isolation": partial(ensemble.IsolationForest, n_estimators=5),
    "xgboost": partial(xgboost.XGBRegressor, n_estimators=10, n_jobs=1),
    "lightgbm": partial(lightgbm.LGBMRegressor, n_estimators=10, n_jobs=1, verbose=-1),
}
TRANSFORMERS = {
    "standard": preprocessing.StandardScaler,
    "robust": preprocessing.RobustScaler,
    "min-max": preprocessing.MinMaxScaler,
    **{f"norm-{norm}": partial(preprocessing.Normalizer, norm) for norm in ("l1", "l2", "max")},
    "binarizer": partial(preprocessing.Binarizer, threshold=0.5),
    "bins": partial(preprocessing.KBinsDiscretizer, encode="onehot-dense"),
    "polynomial": preprocessing.PolynomialFeatures,
    "best": partial(feature_selection.SelectKBest, k=3),
    "pca": partial(decomposition.PCA, 3),
    "k-means": partial(cluster.KMeans, 3),
}

CASES = {
    **{f"{name}/{n}": partial(numeric, make(), n) for name, make in CLASSIFIERS.items() for n in (2, 4)},
    **{f"{name}/regression": partial(numeric, make(), 0) for name, make in REGRESSORS.items()},
    **{f"{name}/transform": partial(numeric, make(), 2) for name, make in TRANSFORMERS.items()},
    **{
        f"{name}/{n}/nan": partial(numeric, (CLASSIFIERS if n else REGRESSORS)[name](), n, holes=True)
        for name in ("forest", "histogram", "xgboost", "lightgbm")
        for n in (0, 2, 3)
    },
    **{
        f"{name}/{n}/names": partial(numeric, CLASSIFIERS[name](), n, named=True)
        for name in ("forest", "logistic", "svc-rbf", "lightgbm")
        for n in (2, 3)
    },
    **{
        f"{name}/{n}/{dtype.__name__}": partial(numeric, (CLASSIFIERS if n else REGRESSORS)[name](), n, dtype=dtype)
        for name in ("tree", "forest", "boosting")
        for n in (0, 3)
        for dtype in (np.float64, np.int64)
    },
    **{
        f"{name}/no-zipmap": partial(numeric, CLASSIFIERS[name](), 3, options={"zipmap": False})
        for name in ("forest", "logistic", "svc-rbf")
    },
    **{f"{name}/targets": partial(numeric, REGRESSORS[name](), 0, targets=3) for name in ("forest", "linear")},
    "svr/targets": partial(numeric, multioutput.MultiOutputRegressor(svm.SVR()), 0, targets=2),
    "imputer/transform": partial(numeric, impute.SimpleImputer(strategy="median"), 2, holes=True),
    "ordinal/transform": partial(coded, compose.make_column_transformer((preprocessing.OrdinalEncoder(), [0, 1])), 2),
    "one-hot/transform": partial(coded, compose.make_column_transformer((preprocessing.OneHotEncoder(), [0, 1])), 2),
    "lightgbm/categories": partial(coded, CLASSIFIERS["lightgbm"](min_data_per_group=5, cat_smooth=1), 3),
    "pipeline/logistic": partial(mixed_columns, linear_model.LogisticRegression()),
    "pipeline/forest": partial(mixed_columns, ensemble.RandomForestClassifier(10, random_state=1)),
    "pipeline/dictionaries": dictionaries,
    "text/tf-idf": partial(documents, text.TfidfVectorizer()),
    "text/bigrams": partial(documents, text.CountVectorizer(ngram_range=(1, 2))),
    "text/separators": partial(documents, text.TfidfVectorizer(), [" ", "[.,:]"]),
    "text/characters": partial(documents, text.CountVectorizer(analyzer="char")),
}
