"""The benchmarks' results: each figure against its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    figure: str
    target: str = ""
    met: bool | None = None  # None for a figure that has no target

    def __str__(self):
        verdict = {True: "met", False: "MISSED", None: ""}[self.met if self.met is None else bool(self.met)]
        return f"{verdict:7}{self.name}: {self.figure}" + (f"  [target: {self.target}]" if self.target else "")


def times_faster(name, ours_ms, theirs_ms, least=None):
    ratio = theirs_ms / ours_ms
    figure = f"{ours_ms:.2f} ms against {theirs_ms:.2f} ms, {ratio:.1f} times faster"
    return Row(name, figure, f"{least} times", ratio >= least) if least else Row(name, figure)
