"""The arctangent behind Declination."""

import math
from decimal import Decimal, localcontext

import numpy as np

from twodelta.scores._rows import arctangent


def to_fifty_digits(tangent):
    """Halve the angle until it is as good as equal to its tangent."""
    with localcontext(prec=50):
        tangent = Decimal(tangent)
        for _ in range(50):
            tangent /= 1 + (1 + tangent * tangent).sqrt()
        return tangent * 2**50


def test_it_is_within_two_units_in_the_last_place():
    rng = np.random.default_rng(0)
    eighths = np.arange(1, 9) / 8
    joins = np.concatenate([eighths, 1 / eighths])
    spread = [*rng.uniform(-2, 2, 500), *10 ** rng.uniform(-20, 20, 100), 1e-300, 1e300]
    tangents = np.concatenate([joins, np.nextafter(joins, 0), np.nextafter(joins, 9), spread])
    for tangent, angle in zip(tangents.tolist(), arctangent(tangents).tolist(), strict=True):
        assert abs(Decimal(angle) - to_fifty_digits(tangent)) <= 2 * math.ulp(angle), tangent


def test_each_eighth_has_the_nearest_float():
    eighths = np.arange(9) / 8
    assert arctangent(eighths).tolist() == [float(to_fifty_digits(each)) for each in eighths]


def test_infinity_and_nan_raise_no_warning():
    with np.errstate(all="raise"):
        angles = arctangent(np.array([math.inf, -math.inf, math.nan]))
    np.testing.assert_array_equal(angles, [math.pi / 2, -math.pi / 2, math.nan])
