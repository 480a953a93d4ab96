"""The building block of all three networks."""

from torch import nn

Size = int | tuple[int, int]


def conv(
    inputs: int, outputs: int, kernel: int = 3, stride: Size = 1, padding: Size = 1, dilation: Size = 1
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )
