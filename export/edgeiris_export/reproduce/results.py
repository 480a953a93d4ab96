"""Where an experiment's tables and figures go."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Results:
    folder: Path

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [header, ["---"] * len(header), *rows]
        text = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
        (self.folder / f"{name}.md").write_text(text)
        print(f"{name}\n{text}", flush=True)

    @contextmanager
    def figure(self, name: str, **labels: str) -> Iterator[Axes]:
        figure = Figure((6, 3.6), layout="constrained")
        axes = figure.subplots()
        yield axes
        axes.set(**labels)
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(self.folder / f"{name}.png", dpi=100)
