"""Draws the benchmark's times as an SVG bar chart."""

from html import escape

from bench.engines import Measurement

COLOURS = ("#d9480f", "#ffa94d", "#868e96", "#f59f00", "#0c8599", "#1c7ed6", "#2f9e44", "#7048e8")
WIDTH, NAME_WIDTH, BAR_WIDTH, LINE = 760, 110, 560, 15


def chart(results: dict[str, dict[str, Measurement]]) -> str:
    """`results` go by engine, then by step. In each step the slowest engine fills the width."""
    colours = dict(zip(results, COLOURS, strict=False))
    shapes = []
    y = 0
    for title in results["Parka"]:
        row = {name: steps[title] for name, steps in results.items() if title in steps}
        y += LINE + 10
        shapes.append(
            f'<text x="8" y="{y}" font-weight="bold">{escape(title.replace("`", ""))}</text>'
        )
        slowest = max(one.seconds for one in row.values())
        for name, one in row.items():
            y += LINE
            width = max(round(BAR_WIDTH * one.seconds / slowest), 1)
            bar = f'x="{NAME_WIDTH}" y="{y - 10}" width="{width}" height="12"'
            shapes += [
                f'<text x="{NAME_WIDTH - 6}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect {bar} fill="{colours[name]}"/>',
                f'<text x="{NAME_WIDTH + width + 6}" y="{y}">{one.seconds:.2f} s</text>',
            ]
    size = f'width="{WIDTH}" height="{y + LINE}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([start, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
