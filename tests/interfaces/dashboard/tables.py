"""Customers who may leave, in a file as a German spreadsheet saves it."""

import numpy as np


def customers(rows=400, *, seed=0, inflation=1.0, with_answers=True):
    random = np.random.default_rng(seed)
    lines = [["customer_id", "plan", "months", "spent", "churned"]]
    for row in range(rows):
        plan = random.choice(["Basic", "Plus", "Pro"])
        months = random.integers(1, 60)
        spent = inflation * (900 + 150 * months + random.normal(0, 250))
        leaves = random.logistic() < 1.5 * (plan == "Basic") - 0.09 * months + 1
        euros = f"{spent:,.2f} €".translate(str.maketrans(",.", ".,"))
        lines.append([f"C-{1000 * seed + row + 1000}", plan, str(months), euros, "yes" if leaves else "no"])
    table = [";".join(line if with_answers else line[:-1]) for line in lines]
    return "\n".join(["Customers, exported in March", "", *table, ""])
