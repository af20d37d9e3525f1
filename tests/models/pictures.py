"""Image classifiers."""

import json
from functools import partial

import numpy as np
from engines import Array, Engine, Profile
from PIL import Image, ImageOps
from sources import hub_file
from trial import EXPORTERS, Check, Result, Setup, require, scaled_error

CLASSIFIERS = {"resnet50": "microsoft/resnet-50", "vit": "google/vit-base-patch16-224"}
SUBJECTS = {"chelsea": "cat", "coffee": "espresso"}


def pixels(setup: Setup, repository: str, picture: str) -> Array:
    config = json.loads(hub_file(repository, "preprocessor_config.json").read_text())
    image = Image.open(setup.cache.wheel_file("scikit-image==0.26.0", f"skimage/data/{picture}.png")).convert("RGB")
    scaled = np.asarray(ImageOps.fit(image, (224, 224))) / 255
    return np.asarray(((scaled - config["image_mean"]) / config["image_std"]).transpose(2, 0, 1), np.float32, "C")


def classify(batch: Array, engine: Engine) -> Array:
    return engine({"pixel_values": batch})["logits"]


def classifier(repository: str, exporter: str, setup: Setup) -> Result:
    pair = setup.open(setup.cache.export("classifier", repository, exporter), Profile({"batch_size": (1, 1, 4)}))
    batch = np.stack([pixels(setup, repository, picture) for picture in SUBJECTS])
    found, expected = pair.run(partial(classify, batch))
    names = json.loads(hub_file(repository, "config.json").read_text())["id2label"]
    labels = [names[str(index)] for index in found.argmax(axis=1)]
    for label, subject in zip(labels, SUBJECTS.values(), strict=True):
        require(subject in label, f"saw {label}, not {subject}")
    return pair.result(partial(classify, batch[:1]), scaled_error(found, expected), 1e-4, "; ".join(labels))


CHECKS: dict[str, Check] = {
    f"{name}-{exporter}": partial(classifier, repository, exporter)
    for name, repository in CLASSIFIERS.items()
    for exporter in EXPORTERS
}
