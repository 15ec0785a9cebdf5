"""95% confidence intervals for proportions and rates."""

from statistics import NormalDist


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """The Wilson interval for a proportion of independent trials."""
    z = NormalDist().inv_cdf(0.975)
    middle = share + z**2 / (2 * trials)
    spread = z * (share * (1 - share) / trials + z**2 / (4 * trials**2)) ** 0.5
    scale = 1 + z**2 / trials
    return max(0.0, float((middle - spread) / scale)), min(1.0, float((middle + spread) / scale))


def rate_interval(count: int, exposure: float) -> tuple[float, float]:
    """The exact Poisson interval for `count / exposure`. Events in bursts would widen it."""
    from scipy.special import gammaincinv  # far quicker to import than scipy.stats

    low = gammaincinv(count, 0.025) if count else 0
    return float(low / exposure), float(gammaincinv(count + 1, 0.975) / exposure)
