import numpy as np
import scipy

from gazecast.analysis.stats.surrogates import _along_sphere, _with_random_signs


def test_coordinates_on_spheres_are_those_of_normalised_gaussians():
    rng, dimensions = np.random.default_rng(0), np.array([1, 2, 3, 7, 90])
    for count, drawn in zip(dimensions, _along_sphere(dimensions, 8000, rng), strict=True):
        points = rng.normal(size=(8000, count))
        expected = points[:, 0] / np.linalg.norm(points, axis=1)
        assert scipy.stats.ks_2samp(drawn, expected, method="asymp").statistic < 0.03


def test_each_term_gets_a_fair_sign_of_its_own():
    terms = 2.0 ** np.arange(11)
    sums = _with_random_signs(terms, 200_000, np.random.default_rng(0))
    signs = 2 * (((sums + terms.sum()) / 2).astype(int)[:, None] >> np.arange(11) & 1) - 1
    assert np.array_equal(signs @ terms, sums)
    assert np.abs(signs.T @ signs / len(signs) - np.eye(11)).max() < 0.01 > np.abs(signs.mean(axis=0)).max()
