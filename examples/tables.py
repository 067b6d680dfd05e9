"""Writes the made-up tables of the guides into the current folder: `python examples/tables.py`."""

from datetime import date

import numpy as np
import polars as pl

rng = np.random.default_rng(0)


def customers(rows: int, first_id: int, price_rise: float = 1.0) -> pl.DataFrame:
    """Subscribers. They leave when they are new, pay much, have no contract or often call for help."""
    months = rng.integers(1, 73, rows)
    contract = rng.choice(["monthly", "one year", "two years"], rows, p=[0.55, 0.25, 0.2])
    charge = price_rise * rng.uniform(20, 110, rows)
    calls = rng.poisson(1.2, rows)
    log_odds = -4.2 + 2 * np.exp(-months / 12) + 1.6 * (contract == "monthly") + charge / 70 + calls**2 / 8
    # After a price rise, those who pay most leave whatever their contract.
    log_odds += 3 * (price_rise > 1) * (charge > 110)
    churned = rng.random(rows) < 1 / (1 + np.exp(-log_odds))
    return pl.DataFrame(
        {
            "customer": [f"C{number:05}" for number in range(first_id, first_id + rows)],
            "months": months,
            "contract": contract,
            "monthly_charge": charge.round(2),
            "support_calls": calls,
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "age": pl.Series(rng.integers(18, 85, rows)).scatter(rng.choice(rows, rows // 20), None),
            "churned": np.where(churned, "yes", "no"),
        }
    )


def sales() -> pl.DataFrame:
    """Three years of a bakery's loaves, by weekday, season, rain and promotion."""
    days = pl.date_range(date(2023, 1, 1), date(2025, 12, 31), eager=True)
    rain = rng.exponential(6, len(days)) * (rng.random(len(days)) < 0.3)
    promotion = rng.random(len(days)) < 0.15
    week = np.array([0.8, 0.8, 0.9, 0.9, 1.1, 1.5, 1.2])[days.dt.weekday().to_numpy() - 1]
    season = 1 + 0.2 * np.cos(2 * np.pi * days.dt.ordinal_day().to_numpy() / 365)
    expected = 200 * week * season * np.exp(-rain / 60) * np.where(promotion, 1.3, 1)
    return pl.DataFrame(
        {"day": days, "rain_mm": rain.round(1), "promotion": promotion, "loaves": rng.poisson(expected)}
    )


def listings(rows: int) -> pl.DataFrame:
    """Second-hand bicycles. Most of what sets the price is only in the seller's words."""
    kinds = {"city bike": 250, "road bike": 900, "mountain bike": 700, "e-bike": 1800, "kids' bike": 90}
    frames = {"": 1, "steel": 0.8, "aluminium": 1, "carbon": 2.2}
    states = {"like new": 1.3, "well kept": 1, "some scratches": 0.85, "needs repair": 0.4}
    endings = ["Pick-up only.", "Lock included.", "No swaps!", "Moving abroad.", "Ask for photos.", ""]
    age = rng.integers(0, 13, rows)
    price = 0.92**age * rng.lognormal(0, 0.2, rows)
    words = []
    for factors in (frames, kinds, states):
        words.append(rng.choice(list(factors), rows))
        price *= [factors[word] for word in words[-1]]
    sizes = rng.integers(44, 63, rows)
    descriptions = [
        f"{frame} {kind}, {size} cm, {state}. {rng.choice(endings)}".strip()
        for frame, kind, state, size in zip(*words, sizes, strict=True)
    ]
    return pl.DataFrame(
        {"description": descriptions, "age": age, "price": [f"${amount:,.0f}" for amount in price]}
    )


def policies(rows: int) -> pl.DataFrame:
    """Motor policies. Claims are likelier in a worse risk class, in a city, and for the young and old."""
    risk_class = np.minimum(rng.geometric(0.25, rows), 15)
    age, power = rng.integers(18, 90, rows), rng.integers(40, 200, rows)
    region = rng.choice(["city", "suburb", "country"], rows)
    exposure = np.minimum(rng.uniform(0.1, 2, rows), 1).round(2)
    rate = 0.08 * np.exp(risk_class / 8 + power / 300 + ((age - 55) / 40) ** 2 + 0.3 * (region == "city"))
    claims = rng.gamma(2 * rng.poisson(rate * exposure), 600).round()
    inputs = {"risk_class": risk_class, "age": age, "power": power, "region": region}
    return pl.DataFrame(
        inputs | {"exposure": exposure, "claims": claims, "claims_per_year": (claims / exposure).round(2)}
    )


if __name__ == "__main__":
    customers(4000, first_id=0).write_csv("customers.csv")
    customers(4000, first_id=4000, price_rise=1.3).write_csv("customers-later.csv")
    customers(2000, first_id=8000, price_rise=1.3).write_csv("customers-test.csv")
    days = sales()
    days.head(-28).write_csv("sales.csv")
    days.tail(28).write_csv("sales-next.csv")
    listings(3000).write_csv("listings.csv")
    policies(8000).write_csv("policies.csv")
    quotes = pl.DataFrame({"risk_class": range(1, 21), "age": 40, "power": 90, "region": "suburb"})
    quotes.write_csv("quotes.csv")
