"""A finished model: how it is stored, and how it predicts, explains itself and detects drift."""
