"""Plots as SVG that needs nothing else, light and dark. Every `eval` draws them, so no plotting library is loaded."""

import math
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import count

from inference.spans import Span

# Okabe and Ito's colours, which colour-blind readers can tell apart, and which show on white and on black.
_COLOURS = ("#1f83c4", "#e08a00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8c8c8c", "#b8a800")
_MARKERS = ("M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-3.5-3.5h7v7h-7z", "M0-5l5 8.5h-10z", "M0-5l5 5-5 5-5-5z")
_INK, _GRID = "#1c2128", "#dfe3e8"
_DARK = (
    "@media screen and (prefers-color-scheme:dark){.plot .paper{fill:#14171c}.plot text{fill:#e3e7ec}"
    ".plot .ink{stroke:#c5ccd4}.plot .grid{stroke:#30363f}}"
)
_WIDTH, _AREA_HEIGHT, _LEFT, _RIGHT, _LINE, _LETTER = 520, 210, 60, 20, 16, 6.6


@dataclass(frozen=True)
class Series:
    """A value, and perhaps an interval, for each group or each x. A value of None is left out."""

    name: str
    values: Sequence[float | None]
    intervals: Sequence[Span | None] | None = None

    def points(self, places: Sequence[float]) -> list[tuple[float, float, Span | None]]:
        each = zip(places, self.values, self.intervals or [None] * len(places), strict=True)
        return [(place, value, interval) for place, value, interval in each if value is not None]


def bar_plot(
    groups: Sequence[str], series: Sequence[Series], *, title: str = "", y_label: str = "", percent: bool = True
) -> str:
    """A bar for each series in each group, with whiskers. With `percent`, values are fractions."""
    plot = _Plot(series, title, y_label, percent, including=[0], headroom=0.08)
    slot = (plot.right - _LEFT) / max(1, len(groups))
    width = min(46, 0.76 * slot / max(1, len(series)))
    middles = [_LEFT + slot * (at + 0.5) for at in range(len(groups))]
    for at, each in enumerate(series):
        for x, value, interval in each.points([middle + width * (at - (len(series) - 1) / 2) for middle in middles]):
            top, bottom = sorted((plot.y(value), plot.y(0)))
            plot.add(
                f'<rect x="{x - 0.46 * width:.1f}" y="{top:.1f}" width="{0.92 * width:.1f}" height="{bottom - top:.1f}"'
                f' fill="{_colour(at)}">{plot.tip(each.name, value, interval)}</rect>'
            )
            if interval:
                plot.whisker(x, interval, f'class="ink" stroke="{_INK}"')
            if width >= 22:
                plot.text(x, plot.y(max(0, value, *(interval or ()))) - 5, plot.number(value), size=11)
    labels = [textwrap.wrap(group, max(4, int(slot / _LETTER))) for group in groups]
    for middle, lines in zip(middles, labels, strict=True):
        for at, line in enumerate(lines, 1):
            plot.text(middle, plot.bottom + 2 + _LINE * at, line)
    return plot.svg(max(map(len, labels), default=0))


def line_plot(
    x: Sequence[float],
    series: Sequence[Series],
    *,
    title: str = "",
    x_label: str = "",
    y_label: str = "",
    percent: bool = True,
    bands: bool = True,
    log_x: bool = False,
    level: tuple[str, float] | None = None,
) -> str:
    """A line for each series, with its intervals as a band or as whiskers. `level` is a named, dashed line across."""
    plot = _Plot(series, title, y_label, percent, including=[level[1]] if level else [], markers=True)
    place = _scale([math.log(each) if log_x else each for each in x], _LEFT + 22, plot.right - 22)
    places = [place(math.log(each) if log_x else each) for each in x]
    for at, each in enumerate(series):
        colour, aside = _colour(at), 0 if bands or not each.intervals else 5 * (at - (len(series) - 1) / 2)
        points = sorted(each.points([across + aside for across in places]), key=lambda point: point[0])
        ends = [(across, interval) for across, _, interval in points if interval]
        if bands and len(ends) > 1:
            outline = [(across, low) for across, (low, _) in ends] + [(across, up) for across, (_, up) in ends[::-1]]
            plot.add(f'<polygon points="{plot.path(outline)}" fill="{colour}" fill-opacity=".18"/>')
        else:
            for across, interval in ends:
                plot.whisker(across, interval, f'stroke="{colour}"')
        line = plot.path([point[:2] for point in points])
        plot.add(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for across, value, span in points:
            plot.add(_marker(at, across, plot.y(value), plot.tip(each.name, value, span)))
    if level:
        y = plot.y(level[1])
        plot.add(f'<path class="ink" d="M{_LEFT} {y:.1f}H{plot.right}" stroke="{_INK}" stroke-dasharray="5 4"/>')
        plot.text(_LEFT + 4, y - 5, level[0], anchor="start", size=11)
    free_from = -math.inf
    for across, value in sorted(zip(places, x, strict=True)):
        half = len(label := f"{value:.4g}") * _LETTER / 2 + 3
        plot.add(f'<path class="ink" d="M{across:.1f} {plot.bottom}v4" stroke="{_INK}"/>')
        if across - half >= free_from:
            plot.text(across, plot.bottom + 2 + _LINE, label)
            free_from = across + half
    plot.text((_LEFT + plot.right) / 2, plot.bottom + 6 + 2 * _LINE, x_label)
    return plot.svg(2)


def grid_plot(
    columns: Sequence[str],
    rows: Sequence[str],
    values: Sequence[Sequence[float | None]],
    *,
    title: str,
    x_label: str,
    y_label: str,
) -> str:
    """A cell for each fraction, from pale at 0 to deep blue at 1. `values` is by column and row."""
    plot, left = _Plot([], title, "", percent=True, including=[], ruled=False), _LEFT + 30
    width, height = (plot.right - left) / len(columns), _AREA_HEIGHT / len(rows)
    top = plot.bottom - _AREA_HEIGHT
    for across, (column, cells) in enumerate(zip(columns, values, strict=True)):
        x = left + width * across
        plot.text(x + width / 2, plot.bottom + 2 + _LINE, column)
        for down, value in enumerate(cells):
            if value is not None:
                plot.add(
                    f'<rect x="{x + 1:.1f}" y="{top + height * down + 1:.1f}" width="{width - 2:.1f}"'
                    f' height="{height - 2:.1f}" fill="{_colour(0)}" fill-opacity="{0.06 + 0.74 * value:.2f}"/>'
                )
                plot.text(x + width / 2, top + height * (down + 0.5) + 4, f"{value:.0%}")
    for down, row in enumerate(rows):
        plot.text(left - 7, top + height * (down + 0.5) + 4, row, anchor="end")
    plot.text(-(top + plot.bottom) / 2, 15, y_label, extra=' transform="rotate(-90)"')
    plot.text((left + plot.right) / 2, plot.bottom + 6 + 2 * _LINE, x_label)
    return plot.svg(2)


class _Plot:
    """What both kinds share: a title, a legend, and a y axis that holds every value and interval."""

    def __init__(
        self,
        series: Sequence[Series],
        title: str,
        y_label: str,
        percent: bool,
        *,
        including: Sequence[float],
        headroom: float = 0.0,
        markers: bool = False,
        ruled: bool = True,
    ) -> None:
        self._parts: list[str] = []
        self._title, self._percent, self.right = title or y_label, percent, _WIDTH - _RIGHT
        top = 6
        for line in textwrap.wrap(title, 62):
            top += _LINE + 2
            self.text(12, top, line, anchor="start", size=14, extra=' font-weight="bold"')
        top = (self._legend(series, top, markers) if len(series) > 1 else top) + 20
        self.bottom = top + _AREA_HEIGHT

        values = [value for each in series for value in each.values if value is not None]
        values += [end for each in series for interval in each.intervals or () for end in interval or ()]
        ticks = _ticks([*values, *including] or [0], headroom, percent, whole=all(type(v) is int for v in values))
        self.y = _scale(ticks, self.bottom, top)
        for tick in ticks if ruled else ():
            self.add(f'<path class="grid" d="M{_LEFT} {self.y(tick):.1f}H{self.right}" stroke="{_GRID}"/>')
            self.text(_LEFT - 7, self.y(tick) + 4, f"{100 * tick:g}%" if percent else f"{tick:,g}", anchor="end")
        self.text(-(top + self.bottom) / 2, 15, y_label, extra=' transform="rotate(-90)"')

    def add(self, element: str) -> None:
        self._parts.append(element)

    def text(self, x: float, y: float, text: str, anchor: str = "middle", size: int = 12, extra: str = "") -> None:
        self.add(f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}"{extra}>{_xml(text)}</text>')

    def whisker(self, x: float, interval: Span, stroke: str) -> None:
        low, high = map(self.y, interval)
        self.add(f'<path d="M{x - 3:.1f} {low:.1f}h6m-3 0V{high:.1f}m-3 0h6" fill="none" {stroke}/>')

    def path(self, points: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{x:.1f},{self.y(value):.1f}" for x, value in points)

    def number(self, value: float) -> str:
        return f"{100 * value:.1f}" if self._percent else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    def tip(self, name: str, value: float, interval: Span | None) -> str:
        within = f" ({' to '.join(map(self.number, interval))})" if interval else ""
        return f"<title>{_xml(name)}: {self.number(value)}{'%' * self._percent}{within}</title>"

    def svg(self, lines_below: int) -> str:
        height = self.bottom + _LINE * lines_below + 16
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="plot" role="img" aria-label="{_xml(self._title)}"'
            f' width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}" fill="{_INK}"'
            f' font-family="Helvetica, Arial, sans-serif"><style>{_DARK}</style>\n'
            f'<rect class="paper" width="{_WIDTH}" height="{height}" fill="#fff"/>\n'
            + "\n".join(self._parts)
            + f'\n<path class="ink" d="M{_LEFT} {self.bottom}H{self.right}" stroke="{_INK}"/>\n</svg>\n'
        )

    def _legend(self, series: Sequence[Series], y: int, markers: bool) -> int:
        x = math.inf
        for at, each in enumerate(series):
            name = each.name if len(each.name) <= 64 else f"{each.name[:31]}…{each.name[-32:]}"
            width = 30 + _LETTER * len(name)
            if x + width > _WIDTH:
                x, y = _LEFT, y + _LINE + 4
            swatch = f'<rect x="{x:.1f}" y="{y - 10}" width="11" height="11" fill="{_colour(at)}"/>'
            self.add(_marker(at, x + 5, y - 4) if markers else swatch)
            self.text(x + 16, y, name, anchor="start")
            x += width
        return y


def _ticks(values: Sequence[float], headroom: float, percent: bool, whole: bool) -> list[float]:
    """Round numbers from at most the least value to at least the greatest."""
    low, high = min(values), max(values)
    high += headroom * (high - low) if high > low else 0.1 if percent else abs(high) or 1
    if percent and max(values) <= 1:
        high = min(high, 1.0)
        low = min(low, high - 0.01)
    least = max((high - low) / 6, 1 if whole and not percent else 0)
    step = next(
        s for power in count(math.floor(math.log10(least))) for m in (1, 2, 5) if (s := m * 10.0**power) >= least
    )
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(at * step, 12) for at in range(first, max(last, first + 1) + 1)]


def _scale(values: Sequence[float], start: float, end: float) -> Callable[[float], float]:
    low, high = min(values, default=0), max(values, default=0)
    return lambda value: start + (end - start) * ((value - low) / (high - low) if high > low else 0.5)


def _colour(at: int) -> str:
    return _COLOURS[at % len(_COLOURS)]


def _marker(at: int, x: float, y: float, tip: str = "") -> str:
    shape = _MARKERS[(at + at // len(_COLOURS)) % len(_MARKERS)]
    return f'<path d="{shape}" transform="translate({x:.1f} {y:.1f})" fill="{_colour(at)}">{tip}</path>'


def _xml(text: str) -> str:
    return escape(re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text))
