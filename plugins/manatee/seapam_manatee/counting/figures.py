"""The plots of a count, each as a caption and a data URL."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam import Floats
from seapam.tools.pages import drawing
from seapam_manatee.counting.calls import Method
from seapam_manatee.counting.outcome import Count, PeriodCount

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIZE_IN = (10, 3.8)
_MARKERS = "osD^v"
_PITCH = "Fundamental frequency (Hz)"
_BAR_COLOUR, _CAUTION_COLOUR = "#1c8c96", "#d98e04"
_MOST_SITES = 12


def draw_overview(count: Count) -> list[tuple[str, str]]:
    """A list of one plot of each site's counts over time, or an empty list without a series."""
    by_site: dict[str, list[PeriodCount]] = defaultdict(list)
    for each in count.ranked:
        if each.where.start and each.animals is not None:
            by_site[each.where.site].append(each)
    if not count.animals or all(len(counts) == 1 for counts in by_site.values()):
        return []
    sites = sorted(list(by_site)[:_MOST_SITES])
    figure, axes = drawing.new_figure(len(sites), 1, (10, 0.9 + 1.1 * len(sites)))
    for axis, site in zip(axes, sites, strict=True):
        if axis is not axes[0]:
            axis.sharex(axes[0])
            axis.sharey(axes[0])
        _series(axis, by_site[site])
        axis.set_title(site, loc="left", fontsize=10)
        axis.tick_params(labelbottom=axis is axes[-1])
    caption = (
        f"Animals in each {count.division.period}, with their range. Orange counts have a caution."
        " A grey mark is a period with no calls; one that was not analysed or not counted is blank."
    )
    if len(by_site) > len(sites):
        caption += f" These are the {len(sites)} sites with the highest counts."
    return _as_images([(caption, figure)])


def _series(axis: Any, counts: list[PeriodCount]) -> None:
    """Plot one site's counts against the starts of their periods."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    times = np.array([each.where.start.removesuffix("Z") for each in counts], "M8[s]")
    animals = np.array([each.animals for each in counts])
    low, high = np.transpose([each.grouping.range or (each.animals,) * 2 for each in counts])
    has_caution = np.array([bool(each.cautions) for each in counts])
    kinds = {
        "silver": animals == 0,
        _CAUTION_COLOUR: (animals > 0) & has_caution,
        _BAR_COLOUR: ~has_caution,
    }
    for colour, rows in kinds.items():
        axis.vlines(times[rows], low[rows], high[rows], colour, linewidth=0.8)
        axis.plot(times[rows], animals[rows], "o", color=colour, ms=6 if len(times) < 60 else 2.5)
    axis.xaxis.set_major_formatter(ConciseDateFormatter(dates := AutoDateLocator(minticks=3)))
    axis.xaxis.set_major_locator(dates)
    axis.set(ylabel="Animals", ymargin=0.15)
    axis.update_datalim([(0, 0)], updatex=False)
    axis.locator_params(axis="y", integer=True, nbins=4)


def draw(count: PeriodCount, method: Method) -> list[tuple[str, str]]:
    """The plots of one count's clusters."""
    if (projection := count.grouping.projection) is None:
        return _as_images([_voices(count), _stability(count)])
    names = method.descriptors
    return _as_images([_clusters(count, projection, names), _elbow(count), _ranking(count, names)])


def _as_images(figures: list[tuple[str, "Figure"]]) -> list[tuple[str, str]]:
    return [(caption, drawing.data_url(drawing.as_png(figure))) for caption, figure in figures]


def _voices(count: PeriodCount) -> tuple[str, "Figure"]:
    figure, (left, right) = drawing.new_figure(1, 2, _SIZE_IN)
    pitch_hz, duration_s, arch, _ = count.grouping.values.T
    _scatter(left, count, pitch_hz, duration_s).set(xlabel=_PITCH, ylabel="Duration (s)")
    _scatter(right, count, pitch_hz, arch).set(xlabel=_PITCH, ylabel="Arch (middle over ends, log)")
    _legend(figure, left)
    return "Each mark is a call. Trust the count as far as the clusters stand apart.", figure


def _stability(count: PeriodCount) -> tuple[str, "Figure"]:
    """A plot of pitch in order of call, and of the counts from resampling."""
    resampled = count.grouping.details.get("resampled_counts")
    figure, axes = drawing.new_figure(1, 2 if resampled else 1, (10, 3))
    order = np.arange(len(count.measured)) + 1.0
    _scatter(axes[0], count, order, count.grouping.values[:, 0])
    axes[0].set(xlabel="Call, in order of file and time", ylabel=_PITCH)
    axes[0].locator_params(axis="x", integer=True)
    if not resampled:
        return "The calls in order.", figure
    animals = [int(number) for number in resampled]
    axes[1].bar(animals, list(resampled.values()), color=_BAR_COLOUR)
    axes[1].set(
        xlabel="Animals", ylabel="Resamples", xticks=range(min(animals) - 1, max(animals) + 2)
    )
    return (
        "The calls in order, and the counts from resampling them. The commonest is the count.",
        figure,
    )


def _clusters(
    count: PeriodCount, projection: Floats, names: tuple[str, ...]
) -> tuple[str, "Figure"]:
    """The clusters of the paper's method. The right panel is the paper's figure 10."""
    from scipy.stats import gaussian_kde

    figure, (left, right) = drawing.new_figure(1, 2, _SIZE_IN)
    _scatter(left, count, *projection.T).set(xlabel="First component", ylabel="Second component")
    pairs = count.grouping.values[:, [0, names.index("bandwidth_hz")]]
    _scatter(right, count, *pairs.T).set(xlabel=_PITCH, ylabel="Bandwidth (Hz)")
    grid = np.meshgrid(*(np.linspace(a, b, 60) for a, b in (right.get_xlim(), right.get_ylim())))
    for index, rows in enumerate(count.members().values()):
        if len(np.unique(pairs[rows].round(), axis=0)) > 4:  # fewer have no density to speak of
            density = gaussian_kde(pairs[rows].T)(np.reshape(grid, (2, -1))).reshape(60, 60)
            right.contour(*grid, density, 3, colors=f"C{index}", linewidths=0.6)
    _legend(figure, left)
    return "The clusters where they were found, and by pitch and bandwidth with densities.", figure


def _elbow(count: PeriodCount) -> tuple[str, "Figure"]:
    figure, axes = drawing.new_figure(1, 2, (10, 3))
    sweep = count.grouping.details["sweep"]
    clusters = [fit["k"] for fit in sweep]
    for axis, score in zip(axes, ("inertia", "silhouette"), strict=True):
        axis.plot(clusters, np.array([fit[score] for fit in sweep], float), "o-", color=_BAR_COLOUR)
        axis.axvline(count.animals, color="grey", linestyle="--")
        axis.set(xlabel="Clusters", ylabel=score.capitalize(), xticks=clusters)
    silhouette = count.grouping.details["silhouette"]
    return f"The elbow, dashed, sets the count. Its silhouette is {silhouette:.3f}.", figure


def _ranking(count: PeriodCount, names: tuple[str, ...]) -> tuple[str, "Figure"]:
    """A plot of the descriptors' importances and correlations."""
    figure, (left, right) = drawing.new_figure(1, 2, (10, 4.4))
    details = count.grouping.details
    ranked = sorted(names, key=details["importance"].get)
    colours = [_BAR_COLOUR if name in details["kept_descriptors"] else "silver" for name in ranked]
    left.barh(ranked, [details["importance"][name] for name in ranked], color=colours)
    left.set(xlabel="Gini importance")
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant descriptor is left blank
        image = right.imshow(
            np.corrcoef(count.grouping.values.T), "RdBu_r", vmin=-1, vmax=1, aspect="auto"
        )
    right.set_xticks(range(len(names)), names, rotation=90)
    right.set_yticks(range(len(names)), names)
    figure.colorbar(image, label="Pearson correlation")
    return "The descriptors' ranks, with the three kept in colour, and their correlations.", figure


def _scatter(axis: Any, count: PeriodCount, x: Floats, y: Floats) -> Any:
    size = 22 if len(x) < 500 else 5
    for index, (number, rows) in enumerate(count.members().items()):
        marker = _MARKERS[index // 10]  # the colours repeat after ten
        axis.scatter(x[rows], y[rows], size, f"C{index}", marker=marker, label=str(number))
    if (strays := count.assigned == 0).any():
        axis.scatter(x[strays], y[strays], size, "grey", marker="x", label="none")
    return axis


def _legend(figure: "Figure", axis: Any) -> None:
    marks, labels = axis.get_legend_handles_labels()
    columns = 1 + len(labels) // 13
    figure.legend(marks, labels, title="Individual", loc="outside right upper", ncols=columns)
