"""Small things that all other packages of the library use: array types, errors, settings and `ops`."""
