"""The building blocks of the three networks."""

from torch import Tensor, nn

Size = int | tuple[int, int]


def conv(
    inputs: int, outputs: int, kernel: Size = 3, stride: Size = 1, padding: Size = 1, dilation: Size = 1
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class Separable(nn.Module):
    """A filter for each channel, then a mix of the channels, added to the input: a fifth of a plain conv's time."""

    def __init__(self, channels: int, rows: int = 3, columns: int = 3) -> None:
        super().__init__()
        self.change = nn.Sequential(
            nn.Conv2d(channels, channels, (rows, columns), 1, (rows // 2, columns // 2), groups=channels, bias=False),
            nn.Conv2d(channels, channels, 1, bias=False),
            nn.BatchNorm2d(channels),
        )

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = (self.change(maps) + maps).relu()
        return result
