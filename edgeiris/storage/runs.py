"""Sets of record numbers, as runs, since a gap in the audit log may be a trillion long."""

from collections.abc import Iterable, Sequence

Run = Sequence[int]  # the first number and the last


def described(runs: Sequence[Run]) -> str:
    """Such as "3 records (7, 12 to 13)"."""
    shown = [f"{first} to {last}" if last > first else str(first) for first, last in runs[:5]]
    return f"{count(runs):,} record{'s' * (count(runs) != 1)} ({', '.join(shown + ['…'] * (len(runs) > 5))})"


def count(runs: Sequence[Run]) -> int:
    return sum(last + 1 - first for first, last in runs)


def runs_of(numbers: Iterable[int]) -> list[Run]:
    """The numbers must rise."""
    runs: list[Run] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1] = runs[-1][0], number
        else:
            runs.append((number, number))
    return runs


def within(runs: Sequence[Run], others: Sequence[Run]) -> list[Run]:
    """The numbers of `runs` that one of `others` has too."""
    return without(runs, without(runs, others))


def without(runs: Sequence[Run], others: Sequence[Run]) -> list[Run]:
    """The numbers of `runs` that none of `others` has."""
    left: list[Run] = []
    cuts = sorted(map(tuple, others), reverse=True)
    for first, last in sorted(map(tuple, runs)):
        while cuts and cuts[-1][0] <= last:
            start, end = cuts[-1]
            if start > first:
                left.append((first, start - 1))
            first = max(first, end + 1)
            if end > last:
                break
            cuts.pop()
        if first <= last:
            left.append((first, last))
    return left
