"""Intervals and exact tests.

What a summary holds uses only +, -, *, / and sqrt. IEEE 754 fixes those, so every machine agrees.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from math import erfc, fsum, sqrt

from fineval_repro.format.summary import Agreement, SignTest

Z_95 = 1.959963984540054


def rounded(value: float) -> float:
    return round(value, 6) + 0.0  # Adding zero turns -0.0 into 0.0.


def wilson(share: float, n: int) -> tuple[float, float]:
    """The 95% score interval."""
    pull = Z_95 * Z_95 / n
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return rounded(centre - reach), rounded(centre + reach)


def paired_interval(differences: Sequence[float], scale: float = 1) -> tuple[float, float]:
    """The 95% interval of the mean of differences of at most `scale`, by Bonett and Price's method.

    It adds one imagined case each way, so a few cases that all agree do not give an interval of no width.
    """
    n = len(differences) + 2
    centre = fsum(differences) / n
    variance = (fsum(d * d for d in differences) + 2 * scale * scale) / n - centre * centre
    reach = Z_95 * sqrt(variance / n)
    return rounded(max(centre - reach, -scale)), rounded(min(centre + reach, scale))


def sign_test(leanings: Sequence[float]) -> SignTest:
    """Whether positive and negative values are equally likely. Zeros carry no evidence."""
    up, down = sum(1 for x in leanings if x > 0), sum(1 for x in leanings if x < 0)
    n = up + down
    p = _exact_p(up, 0, n // 2, n, lambda k: (n - k) / (k + 1))
    return SignTest(up=up, down=down, p=p, p_adjusted=p)


def paired_test(changes: Sequence[float], *, are_alike: bool) -> SignTest:
    """With other repeats on each side, small changes lean one way by chance, so their mean is tested."""
    test = sign_test(changes)
    if are_alike or not test.up + test.down:
        return test
    low, high = paired_interval(changes, max(1, *map(abs, changes)))
    p = _significant_digits(erfc(abs(low + high) / (high - low) * Z_95 / sqrt(2)))
    return test.model_copy(update={"p": p, "p_adjusted": p})


def fisher_test(a: int, b: int, c: int, d: int) -> float:
    """The two-sided p of the table [[a, b], [c, d]]."""
    row, column, n = a + b, a + c, a + b + c + d
    return _exact_p(
        a,
        max(0, row + column - n),
        (row + 1) * (column + 1) // (n + 2),
        min(row, column),
        lambda k: (row - k) * (column - k) / ((k + 1) * (n - row - column + k + 1)),
    )


def _exact_p(seen: int, least: int, mode: int, most: int, step: Callable[[int], float]) -> float:
    """The chance of an outcome no likelier than `seen`, where `step(k)` is P(k + 1) / P(k)."""
    weights = {mode: 1.0}
    for k in range(mode, most):
        weights[k + 1] = weights[k] * step(k)
    for k in range(mode, least, -1):
        weights[k - 1] = weights[k] / step(k - 1)
    as_likely = weights[seen] * (1 + 1e-9)
    return _significant_digits(fsum(w for w in weights.values() if w <= as_likely) / fsum(weights.values()))


def holm(family: Sequence[SignTest]) -> list[SignTest]:
    """The same tests, adjusted for their number. One without a single differing case is no test."""
    adjusted = list(family)
    ranked = sorted((test.p, place) for place, test in enumerate(family) if test.up + test.down)
    floor = 0.0
    for rank, (p, place) in enumerate(ranked):
        floor = max(floor, min(1.0, p * (len(ranked) - rank)))
        adjusted[place] = family[place].model_copy(update={"p_adjusted": _significant_digits(floor)})
    return adjusted


def _significant_digits(p: float) -> float:
    return float(f"{p:.6g}")


def agreement(verdicts: Mapping[tuple[Hashable, Hashable], int]) -> Agreement:
    """Cohen's kappa, from how often each pair of verdicts was given."""
    left, right = Counter[Hashable](), Counter[Hashable]()
    for (one, other), times in verdicts.items():
        left[one] += times
        right[other] += times
    n = left.total()
    agreed = sum(times for (one, other), times in verdicts.items() if one == other)
    by_chance = sum(left[verdict] * right[verdict] for verdict in left)
    kappa = None if by_chance == n * n else rounded((n * agreed - by_chance) / (n * n - by_chance))
    return Agreement(n=n, agreed=agreed, kappa=kappa)


def mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(values)[-(-percent * len(values) // 100) - 1]


def corrected_rate(
    sample: Sequence[tuple[bool, bool]], machine_rate: float, cases: int
) -> tuple[float, float, float]:
    """People's rate over all cases, with its 95% interval, by prediction-powered inference (PPI++).

    `sample` has people's and the machine's verdict on each of a random sample of the cases. A small sample
    often shows no disagreement, so the weight and the variances count one imagined answer of each kind.
    """
    padded = [*sample, *product((False, True), repeat=2)]

    def covariance(one: Sequence[float], other: Sequence[float]) -> float:
        return mean([a * b for a, b in zip(one, other, strict=True)]) - mean(one) * mean(other)

    people, machine = zip(*padded, strict=True)
    weight = min(max(covariance(people, machine) / covariance(machine, machine), 0), 1)
    value = mean([y for y, _ in sample]) + weight * (machine_rate - mean([f for _, f in sample]))
    residuals = [y - weight * f for y, f in padded]
    variance = (1 / len(sample) - 1 / cases) * covariance(residuals, residuals) + covariance(
        people, people
    ) / cases
    low, value, high = (rounded(min(max(value + side * Z_95 * sqrt(variance), 0), 1)) for side in (-1, 0, 1))
    return value, low, high
