"""A table's timeline and files, with a chart above them in a notebook."""

from __future__ import annotations

import html
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from parka._results import Rows

_MAX_BARS = 30
_LABEL_WIDTH, _BAR_WIDTH, _NOTE_WIDTH, _ROW_HEIGHT = 260, 360, 110, 18
# They stay apart for the colour-blind, on a light page or a dark one.
_COLOURS = ("#0072b2", "#e69f00", "#cc79a7")


def _bar_chart(title: str, series: Sequence[str], bars: Sequence[tuple[str, Counter[str]]]) -> str:
    """Stacked bars, each with its label and its amount of each of the series."""
    longest = max([1, *(sum(amounts.values()) for _, amounts in bars)])
    legend = " ".join(
        f'<tspan fill="{colour}">■ {name}</tspan>' for name, colour in zip(series, _COLOURS)
    )
    marks = [f'<text y="13"><tspan font-weight="bold">{html.escape(title)}</tspan> {legend}</text>']
    for row, (label, amounts) in enumerate(bars, 1):
        x, y = float(_LABEL_WIDTH), row * _ROW_HEIGHT + 4
        marks.append(f'<text y="{y + 11}">{html.escape(label[-36:])}</text>')
        for name, colour in zip(series, _COLOURS):
            width = _BAR_WIDTH * amounts[name] / longest
            marks.append(
                f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="14" fill="{colour}">'
                f"<title>{amounts[name]:,} {name}</title></rect>"
            )
            x += width
        marks.append(f'<text x="{x + 4:.1f}" y="{y + 11}">{sum(amounts.values()):,}</text>')
    return (
        f'<svg role="img" aria-label="{html.escape(title)}" fill="currentColor" '
        f'width="{_LABEL_WIDTH + _BAR_WIDTH + _NOTE_WIDTH}" '
        f'height="{(len(bars) + 1) * _ROW_HEIGHT + 6}" font-family="monospace" font-size="12">'
        f"{''.join(marks)}</svg>"
    )


def _rows_as_text(rows: Rows) -> list[Mapping[str, str]]:
    """It needs no other package."""
    names, _, *cells = rows._operation.preview(2**31)
    return [dict(zip(names, row)) for row in cells]


class TimelineRows(Rows):
    def _repr_html_(self) -> str:
        series = ("inserted", "updated", "deleted")
        bars = [
            (
                f"{row['instant']} {row['action' if row['state'] == 'completed' else 'state']}",
                Counter({name: int(row[name]) for name in series if row[name] != "NULL"}),
            )
            for row in _rows_as_text(self)[-_MAX_BARS:]
        ]
        return _bar_chart("Rows of the latest instants", series, bars) + super()._repr_html_()


class FileRows(Rows):
    def _repr_html_(self) -> str:
        sizes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row in _rows_as_text(self):
            sizes[row["partition"] or "(the table)"][row["kind"]] += int(row["bytes"])
        largest = sorted(sizes.items(), key=lambda bar: -sum(bar[1].values()))[:_MAX_BARS]
        chart = _bar_chart("Bytes of the largest partitions", ("base", "log"), largest)
        return chart + super()._repr_html_()
