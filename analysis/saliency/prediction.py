"""The learned model's arithmetic: gaze on the patches for a set of weights, and the loss that a fit lowers."""

from typing import NamedTuple, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.saliency.features import Sight

STRAY_SHARE = 0.02  # Of gaze, spread evenly, so that no place is ruled out.
_LIKELIHOOD_SHARE = 0.5  # Correlation alone heeds only the peaks.
_MOST_PULL = np.float32(30)

Sparse: TypeAlias = tuple[Ints, Ints, Floats]
"""A matrix by rows: where each starts, and the entries' columns and values."""


class Glimpses(NamedTuple):
    """A `Sight` without the patches that no view shows. The tables have a row for each feature."""

    patches: Ints
    shape: Floats
    picture: Floats
    viewpoint: Floats
    place: Ints
    """For each glimpse, where its patch is in `patches`."""
    projection: Floats
    areas: Floats
    starts: Ints
    """Each view's first glimpse, and at last their number."""
    view_shares: Floats

    @staticmethod
    def of(sight: Sight) -> "Glimpses":
        patches, place = np.unique(sight.patch, return_inverse=True)
        tables = sight.shape[patches], sight.picture, sight.viewpoint
        shape, picture, viewpoint = (np.array(table.T, np.float32, order="C") for table in tables)
        return Glimpses(
            patches,
            shape,
            picture,
            viewpoint,
            place.astype(np.uint32),
            sight.projection.astype(np.float32),
            sight.patches.areas[sight.patch].astype(np.float32),
            np.append(0, sight.glimpse_counts.cumsum()),
            sight.view_shares.astype(np.float32),
        )

    def covariance(self) -> Floats:
        """Of all features, under gaze that is uniform over the pictures."""
        view = np.repeat(np.arange(len(self.view_shares)), np.diff(self.starts))
        table = np.vstack([self.shape[:, self.place], self.picture, self.viewpoint[:, view]])
        return np.cov(table, bias=True, aweights=self.projection * self.areas * self.view_shares[view])


def predicted_density(sight: Sight, weights: Floats) -> Floats:
    """On the patches, with an integral of one."""
    glimpses, density = Glimpses.of(sight), np.zeros(len(sight.patches))
    density[glimpses.patches] = _predict(glimpses, weights.astype(np.float32))[0]
    return density


@kernel
def _predict(glimpses: Glimpses, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The density on the patches; each glimpse's density within its view; and each view's share of the gaze."""
    place, starts, areas, projection = glimpses.place, glimpses.starts, glimpses.areas, glimpses.projection
    first, second = len(glimpses.shape), len(glimpses.shape) + len(glimpses.picture)
    of_shape, in_view = (
        _combined(glimpses.shape, weights[:first]),
        _combined(glimpses.picture, weights[first:second]),
    )
    stay = _combined(glimpses.viewpoint, weights[second:])
    for view in range(len(stay)):
        stay[view] = glimpses.view_shares[view] * _bounded_exp(stay[view])
    stay /= stay.sum()
    density = np.zeros(len(of_shape), np.float32)
    for view in range(len(stay)):
        total, own = 0.0, range(np.uint64(starts[view]), np.uint64(starts[view + 1]))
        for at in own:
            in_view[at] = _bounded_exp(in_view[at] + of_shape[place[at]]) * projection[at]
            total += in_view[at] * areas[at]
        for at in own:
            in_view[at] /= total
            density[place[at]] += in_view[at] * stay[view]
    return density, in_view, stay


@kernel
def loss_and_gradient(
    glimpses: Glimpses, to_probes: Sparse, gaze: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Minus the correlation and a share of the log likelihood of the gaze at the probes, which adds up to one."""
    density, in_view, stay = _predict(glimpses, weights)
    first, columns, entries = to_probes
    values = np.empty(len(gaze))
    for probe in range(len(gaze)):
        value = np.float32(0)
        for at in range(first[probe], first[probe + 1]):
            value += entries[at] * density[columns[at]]
        values[probe] = value + 1e-12
    agreement, by_values = _agreement(values, gaze)
    by_density = np.zeros(len(density), np.float32)
    for probe in range(len(gaze)):
        by_value = np.float32(by_values[probe])
        for at in range(first[probe], first[probe + 1]):
            by_density[columns[at]] += entries[at] * by_value
    return -agreement, -_by_weights(glimpses, in_view, stay, by_density)


@kernel
def _agreement(values: Floats, gaze: Floats) -> tuple[float, Floats]:
    """With its gradient by the values."""
    mean, gaze_mean = values.mean(), gaze.mean()
    stray = STRAY_SHARE * mean
    squares = gaze_squares = product = likelihood = ratios = 0.0
    for at in range(len(gaze)):
        squares += (values[at] - mean) ** 2
        gaze_squares += (gaze[at] - gaze_mean) ** 2
        product += (values[at] - mean) * (gaze[at] - gaze_mean)
        ratios += gaze[at] / (values[at] + stray)
    for at in range(len(gaze)):
        if gaze[at] > 0:
            likelihood += gaze[at] * np.log(np.float32((values[at] + stray) / (mean + stray)))
    size, gaze_size = np.sqrt(squares) + 1e-4 * mean, np.sqrt(gaze_squares)
    correlation, per_total = product / (size * gaze_size), 1 / (len(gaze) * (mean + stray))
    by_stray, by_values = STRAY_SHARE * (ratios / len(gaze) - per_total), np.empty(len(gaze))
    for at in range(len(gaze)):
        by_correlation = (
            (gaze[at] - gaze_mean) / gaze_size - correlation * (values[at] - mean) / size
        ) / size
        by_likelihood = gaze[at] / (values[at] + stray) - per_total + by_stray
        by_values[at] = by_correlation + _LIKELIHOOD_SHARE * by_likelihood
    return correlation + _LIKELIHOOD_SHARE * likelihood, by_values


@kernel
def _by_weights(glimpses: Glimpses, in_view: Floats, stay: Floats, by_density: Floats) -> Floats:
    """From the gradient by the density of a loss that ignores its scale, that by the weights."""
    place, starts, areas = glimpses.place, glimpses.starts, glimpses.areas
    by_pull, by_view, by_shape = np.empty_like(in_view), np.zeros_like(stay), np.zeros_like(by_density)
    for view in range(len(stay)):
        total, own = np.float32(0), range(np.uint64(starts[view]), np.uint64(starts[view + 1]))
        for at in own:
            by_pull[at] = by_density[place[at]] * in_view[at] * stay[view]
            total += by_pull[at]
        for at in own:
            by_pull[at] -= in_view[at] * areas[at] * total
            by_shape[place[at]] += by_pull[at]
        by_view[view] = total
    return np.concatenate(
        (
            _dots(glimpses.shape, by_shape),
            _dots(glimpses.picture, by_pull),
            _dots(glimpses.viewpoint, by_view),
        )
    )


@kernel
def _bounded_exp(pull: np.float32) -> np.float32:
    return np.float32(np.exp(min(max(pull, -_MOST_PULL), _MOST_PULL)))


@kernel
def _combined(table: Floats, weights: Floats) -> Floats:
    """`weights @ table`. For so small a table, a loop is quicker than BLAS and starts no threads."""
    sums = np.zeros(table.shape[1], np.float32)
    for row in range(len(table)):
        weight = weights[row]
        for at in range(len(sums)):
            sums[at] += weight * table[row, at]
    return sums


@kernel
def _dots(table: Floats, values: Floats) -> Floats:
    """`table @ values`, likewise."""
    sums = np.empty(len(table))
    for row in range(len(table)):
        total = np.float32(0)
        for at in range(len(values)):
            total += table[row, at] * values[at]
        sums[row] = total
    return sums
