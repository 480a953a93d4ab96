"""Names for the arrays that pass between stages."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]  # 2-D uint8
