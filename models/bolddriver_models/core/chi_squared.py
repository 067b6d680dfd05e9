"""Chi-squared statistics on a common scale, so that tests with different degrees of freedom can be ranked."""


def z_score(chi_squared: float, degrees_of_freedom: int) -> float:
    """Gives the standard normal value that is as unlikely as this statistic (Wilson and Hilferty 1931).

    Unlike a p-value it does not underflow, so it still ranks the strongest results.
    """
    if not degrees_of_freedom:
        return float("-inf")
    variance = 2 / (9 * degrees_of_freedom)
    return float(((chi_squared / degrees_of_freedom) ** (1 / 3) - 1 + variance) / variance**0.5)
