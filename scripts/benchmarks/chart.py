"""The README's chart: one panel for each kind of work."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from benchmarks.harness import Bar, duration

TITLES = {
    "route": "One route in process: snapping, search and geometry (median)",
    "matrix": "1,000 × 1,000 matrix of durations and distances, in process",
    "prepare": "From the OSM file to ready (CPU time)",
}
OURS = "#1a66d2"
THEIRS = "#7d8794"
INK = "#22272e"


def tick(seconds: float, _position: int) -> str:
    if seconds > 0.5:
        return f"{seconds:g} s"
    return f"{seconds * 1e3:g} ms" if seconds > 5e-4 else f"{seconds * 1e6:g} µs"


def draw_panel(axes: Axes, title: str, bars: list[Bar]) -> None:
    """Draw dots, since a bar's length means nothing on a log scale."""
    bars = sorted(bars, key=lambda bar: (bool(bar.caveat), bar.seconds))
    for row, bar in enumerate(bars):
        colour = OURS if bar.name == "router" else THEIRS
        axes.plot(bar.seconds, row, "o", ms=9, mew=1.8, color=colour, mfc="white" if bar.caveat else colour)
        axes.annotate(
            duration(bar.seconds),
            (bar.seconds, row),
            (9, 0),
            textcoords="offset points",
            va="center",
            color=INK,
            bbox={"color": "white", "pad": 1},
        )
    axes.set_yticks(
        range(len(bars)), [f"{bar.name} ({bar.caveat})" if bar.caveat else bar.name for bar in bars]
    )
    for label, bar in zip(axes.get_yticklabels(), bars, strict=True):
        label.set(color=OURS if bar.name == "router" else INK, weight="normal" if bar.caveat else "bold")
    times = [bar.seconds for bar in bars]
    axes.set(xscale="log", xlim=(min(times) / 4, max(times) * 5), ylim=(len(bars) - 0.4, -0.6))
    axes.xaxis.set(major_formatter=FuncFormatter(tick), minor_locator=NullLocator())
    axes.set_title(title, loc="left", fontsize=11, weight="bold", color=INK)
    axes.grid(color="#e6e9ed")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw(bars: Sequence[Bar], setting: str, path: Path) -> None:
    panels = {title: [bar for bar in bars if bar.work == work] for work, title in TITLES.items()}
    figure = Figure(figsize=(9, 7), layout="constrained")
    grid = figure.subplots(
        len(panels), height_ratios=[len(panel) for panel in panels.values()], gridspec_kw={"hspace": 0.08}
    )
    for axes, (title, panel) in zip(grid, panels.items(), strict=True):
        draw_panel(axes, title, panel)
    key = "Log scales; further left is faster. A hollow dot did less work than its title says."
    figure.supxlabel(f"{key}\n{setting}", fontsize=9, color=INK)
    figure.savefig(path, dpi=150)
