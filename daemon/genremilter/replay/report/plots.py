"""The geometry of a plot. plot.svg draws it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from math import ceil, floor, log, log10
from typing import NamedTuple

WIDTH, HEIGHT = 540, 380
LEFT, RIGHT, TOP, BOTTOM = 58, 522, 14, 300
_LEGEND_COLUMNS, _LEGEND_ROW = 3, 18

Point = tuple[float, float]


class Axis(NamedTuple):
    title: str
    ticks: Sequence[tuple[float, str]]
    """From the first to the last. What lies beyond is drawn at the edge."""
    warp: Callable[[float], float] = float

    def share(self, value: float) -> float:
        low, high = self.ticks[0][0], self.ticks[-1][0]
        warped = self.warp(min(max(value, low), high))
        return (warped - self.warp(low)) / (self.warp(high) - self.warp(low))


def _labelled(values: Sequence[float]) -> list[tuple[float, str]]:
    return [(value, f"{value:,.10g}") for value in values]


def linear_axis(title: str, low: float, high: float) -> Axis:
    rough = max(high - low, 1e-3) / 6
    size = 10.0 ** floor(log10(rough))
    step = next(size * factor for factor in (1, 2, 5, 10) if size * factor >= rough)
    first = floor(low / step)
    steps = range(first, max(ceil(high / step), first + 1) + 1)
    return Axis(title, _labelled([step * count for count in steps]))


def count_axis(title: str, count: int) -> Axis:
    ticks = [tick for tick in linear_axis(title, 0, count).ticks if tick[0] <= count]
    return Axis(title, [*ticks, (count, "")])


def log_axis(title: str, low: float, high: float) -> Axis:
    first = floor(log10(low))
    powers = range(first, max(ceil(log10(high)), first + 1) + 1)
    return Axis(title, _labelled([10.0**power for power in powers]), log)


def logit_axis(title: str, percents: Sequence[float]) -> Axis:
    return Axis(title, _labelled(percents), lambda percent: log(percent / (100 - percent)))


def category_axis(names: Sequence[str]) -> Axis:
    """The names stand at 0, 1, 2 and so on."""
    return Axis("", [(-0.5, ""), *enumerate(names), (len(names) - 0.5, "")])


class Series(NamedTuple):
    name: str
    """For the legend, or nothing."""
    colour: str
    style: str
    """line, dashes, dots or rings"""
    points: Sequence[Point]
    intervals: Sequence[tuple[float, float, float]] = ()
    """Each is an x, and a low and a high y."""


class Plot(NamedTuple):
    name: str
    title: str
    caption: str
    across: Axis
    up: Axis
    series: Sequence[Series]

    def x(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.across.share(value), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.up.share(value), 1)

    def path(self, series: Series) -> str:
        """Points within a pixel of each other are one, so a large corpus makes no larger page."""
        placed = ((self.x(x), self.y(y)) for x, y in series.points)
        runs = groupby(placed, lambda point: (round(point[0]), round(point[1])))
        return " ".join("{},{}".format(*next(run)) for _, run in runs)

    def legend(self) -> Iterator[tuple[float, float, Series]]:
        for place, series in enumerate(each for each in self.series if each.name):
            row, column = divmod(place, _LEGEND_COLUMNS)
            x = LEFT + column * (RIGHT - LEFT) // _LEGEND_COLUMNS
            yield x, HEIGHT - 8 - _LEGEND_ROW * (1 - row), series


def spans(length: int, count: int) -> list[slice]:
    """Up to `count` even stretches."""
    edges = sorted({length * part // count for part in range(count + 1)})
    return [slice(start, end) for start, end in pairwise(edges)]
