"""Trains the example's digit classifier, and writes digits.onnx beside this file.

Needs torch, onnx and scikit-learn. The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits",
by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0): 1,797 pictures of 8 by 8 pixels.
"""

from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import nn

HELD_OUT = 297
EPOCHS = 30
BATCH = 50


def make_network() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.3),
        nn.Linear(32 * 4 * 4, 10),
    )


def train(network: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimizer.step()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    network = make_network()
    train(network, images[HELD_OUT:], labels[HELD_OUT:])

    network.append(nn.Softmax(dim=1)).eval()
    right = (network(images[:HELD_OUT]).argmax(dim=1) == labels[:HELD_OUT]).sum()
    print(f"{right} of {HELD_OUT} held-out digits are right")
    torch.onnx.export(
        network,
        (images[:2],),
        Path(__file__).with_name("digits.onnx"),
        input_names=["image"],
        output_names=["probabilities"],
        dynamic_axes={"image": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
