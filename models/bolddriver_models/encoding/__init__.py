"""How the columns and the target of a table become the numbers that a network learns from."""
