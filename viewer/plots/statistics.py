"""Plots of the tests' results. A plot with one line per row of a table has that row's number as its y."""

import textwrap

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.stats.analysis import Result
from gazecast.analysis.stats.cases import label_of
from gazecast.analysis.stats.consistency import ConsistencyResult
from gazecast.analysis.stats.permutation import PermutationResult
from gazecast.analysis.stats.pvalues import ALPHA, p_statement
from gazecast.analysis.stats.scores import SCORES, ScoreResult
from gazecast.viewer.plots.rows import label_rows, say, shortened
from gazecast.viewer.state.colours import BLUE, GREEN, GREY, ORANGE, SKY
from gazecast.viewer.state.glossary import SCORE_WORDS, SWEPT

SCORE_TITLES = SCORE_WORDS | {"kl": "Divergence (KL; less is better)"}


def draw_trials(figure: Figure, result: ConsistencyResult) -> None:
    """The paper's Figure 4."""
    table, axes = result.table, figure.subplots()
    start = np.zeros(len(table))
    for column, colour, name in (
        ("wins", BLUE, "real wins"),
        ("ties", GREY, "tie"),
        ("losses", ORANGE, "mock wins"),
    ):
        counts = table[column].fill_null(0).to_numpy()
        _bars(axes, start, start + counts, colour, name)
        start = start + counts
    axes.set(xlabel="Ordered pairs of observers", xlim=(0, max(start.max(), 1)))
    _label_rows(axes, table, with_p=True)
    figure.legend(loc="outside upper center", ncols=3, handlelength=1)


def draw_effects(figure: Figure, result: ConsistencyResult) -> None:
    table, axes = result.table, figure.subplots()
    effect, low, high = (100 * table[name].to_numpy() for name in ("effect", "effect_low", "effect_high"))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(np.arange(len(table)), low, high, color=SKY)
    axes.plot(effect, np.arange(len(table)), "o", color=BLUE, markersize=3.5)
    axes.set_xlabel("Matching pairs above chance (%, with 95% interval)")
    _label_rows(axes, table, with_p=True)


def draw_pairs(figure: Figure, result: ConsistencyResult, row: int) -> None:
    """Observer n at y against observer m at x."""
    axes, pairs = figure.subplots(), result.pairs[row]
    axes.set_title(label_of(result.table.row(row, named=True)))
    if pairs is None:
        say(axes, result.table["note"][row])
        return
    lead = pairs.matches - pairs.mock_matches
    reach = max(np.nanmax(np.abs(lead), initial=0), 1)
    colours = LinearSegmentedColormap.from_list("", [ORANGE, "#e8e8e8", "#2f8fd0"])
    image = axes.imshow(lead, cmap=colours, vmin=-reach, vmax=reach)
    every, count = len(pairs.observers) // 30 + 1, len(pairs.observers)
    axes.set_xticks(range(0, count, every), map(shortened, pairs.observers[::every]), rotation=90)
    axes.set_yticks(range(0, count, every), map(shortened, pairs.observers[::every]))
    has_numbers = count <= 15
    across = "Compared with (numbers: matching pairs of fixations)" if has_numbers else "Compared with"
    axes.set(xlabel=across, ylabel="Observer")
    for n, m in np.argwhere(~np.eye(count, dtype=bool)) if has_numbers else ():
        colour = "#1d2330" if np.isfinite(lead[n, m]) else GREY
        axes.text(m, n, str(pairs.matches[n, m]), ha="center", va="center", color=colour, size="small")
    figure.colorbar(
        image,
        ax=axes,
        location="bottom",
        shrink=0.7,
        aspect=30,
        label="Real minus mock matches (blank: no mock)",
    )


def draw_p_values(figure: Figure, result: PermutationResult) -> None:
    """The overview of the paper's Figure 6."""
    table, axes = result.table, figure.subplots()
    rows, p, p_paper = np.arange(len(table)), table["p"].to_numpy(), table["p_paper"].to_numpy()
    axes.hlines(rows, p, p_paper, color=GREY, linewidth=0.6)
    axes.plot(p_paper, rows, "D", color=ORANGE, markersize=3.2, label="p as in the paper (permuted maps)")
    axes.plot(p, rows, "o", color=BLUE, markersize=4, label="p (surrogate maps)")
    axes.axvline(ALPHA, color=GREY, linestyle="--", linewidth=0.8)
    lowest = min(np.nanmin([*p, *p_paper, 1.0]), 0.01)
    axes.set(xscale="log", xlim=(0.6 * lowest, 1.4), xlabel=f"p for {result.model_title} (dashed: {ALPHA})")
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:.7f}".rstrip("0").rstrip("."))
    axes.minorticks_off()
    _label_rows(axes, table, with_p=True)
    figure.legend(loc="outside upper center", ncols=2, handletextpad=0)


def draw_nulls(figure: Figure, result: PermutationResult, row: int) -> None:
    figure.suptitle(label_of(result.table.row(row, named=True)), size="medium")
    if (nulls := result.nulls[row]) is None:
        say(figure.subplots(), result.table["note"][row])
        return
    wide = figure.get_figwidth() > 1.5 * figure.get_figheight()
    kinds = (
        ("Surrogate maps", "p", "Mean normal score at the fixations", BLUE),
        ("Permuted maps, as in the paper", "p_paper", "Mean value at the fixations", ORANGE),
    )
    for axes, null, (title, column, quantity, colour) in zip(
        figure.subplots(2 - wide, 1 + wide), nulls, kinds, strict=True
    ):
        axes.stairs(null.counts, null.edges, fill=True, color=colour)
        axes.axvline(null.observed, color=matplotlib.rcParams["text.color"], label="observed")
        axes.set(title=f"{title}: {p_statement(result.table[column][row])}", xlabel=quantity, ylabel="Draws")
        axes.locator_params(nbins=5)
        axes.legend(handlelength=1)


def draw_scores(figure: Figure, result: ScoreResult) -> None:
    """Each score's rows as dots and their mean as a bar, for the model, the baseline and the ceiling."""
    shown = [name for name in SCORES if result.summary[name].is_not_null().any()]
    if not shown:
        say(figure.subplots(), result.table["note"][0])
        return
    columns = 4 if figure.get_figwidth() > 1.5 * figure.get_figheight() else 2
    kinds = [
        kind
        for kind in zip(
            ("", "baseline_", "ceiling_"),
            (BLUE, GREY, GREEN),
            result.summary.iter_rows(named=True),
            strict=True,
        )
        if kind[2]["nss"] is not None
    ]
    scatter = np.random.default_rng(0).uniform(-0.22, 0.22, len(result.table))
    for at, name in enumerate(shown):
        axes = figure.add_subplot(
            -(-len(shown) // columns), columns, at + 1, yticks=[], xlabel=SCORE_TITLES[name]
        )
        for y, (prefix, colour, means) in enumerate(kinds):
            axes.barh(-y, means[name] or 0, 0.8, color=colour, alpha=0.35, label=None if at else means["map"])
            axes.plot(result.table[prefix + name], scatter - y, ".", color=colour, markersize=3)
        axes.spines["left"].set_visible(False)
        axes.locator_params("x", nbins=4)
    figure.legend(loc="outside upper center", ncols=3 if columns > 2 else 2, handlelength=1)


def draw_sweep(figure: Figure, result: Result) -> None:
    parts = result.table.partition_by("parameter")
    names = [name for name in ("object", "view", "scene") if name in result.table]
    widths = [part["value"].n_unique() for part in parts]
    colours = ListedColormap([GREY, SKY, BLUE])
    for axes, part, width in zip(
        figure.subplots(1, len(parts), squeeze=False, width_ratios=widths)[0], parts, widths, strict=True
    ):
        level = ((pl.col("p") < ALPHA).cast(int) + pl.col("significant").cast(int)).alias("level")
        grid = part.with_columns(level).pivot("value", index=names, values="level")
        cells = grid.drop(names).to_numpy().astype(float)
        edge = matplotlib.rcParams["figure.facecolor"]
        axes.pcolormesh(
            np.arange(width + 1) - 0.5,
            np.arange(len(grid) + 1) - 0.5,
            cells,
            cmap=colours,
            vmin=-0.5,
            vmax=2.5,
            edgecolor=edge,
            linewidth=0.5,
        )
        axes.set_xticks(
            range(width),
            [f"{value:g}" for value in part["value"].unique(maintain_order=True)],
            rotation=90 if sum(widths) > 10 else 0,
        )
        axes.set_xlabel(textwrap.fill(SWEPT[part["parameter"][0]], 20 if len(parts) < 3 else 12))
        axes.set(ylim=(len(grid) - 0.4, -0.6), yticks=[])
        if part is parts[0]:
            _label_rows(axes, grid)
    levels = "not significant", f"p < {ALPHA}", f"adjusted p < {ALPHA}"
    handles = [Patch(color=colours(level), label=name) for level, name in enumerate(levels)]
    figure.legend(handles=handles, loc="outside upper center", ncols=3, handlelength=1, columnspacing=1)


def _bars(axes: Axes, starts: Floats, ends: Floats, colour: str, name: str) -> None:
    """As one collection: hundreds of separate rectangles would stall the window."""
    boxes = [
        [(a, y - 0.4), (b, y - 0.4), (b, y + 0.4), (a, y + 0.4)]
        for y, (a, b) in enumerate(zip(starts, ends, strict=True))
    ]
    axes.add_collection(PolyCollection(boxes, facecolor=colour, linewidth=0, label=name))


def _label_rows(axes: Axes, table: pl.DataFrame, *, with_p: bool = False) -> None:
    named = table if table["view"].n_unique() > 1 else table.drop("view")
    names = [label_of(row) for row in named.iter_rows(named=True)]
    label_rows(axes, names, table["p_adjusted"].to_list() if with_p else None)
