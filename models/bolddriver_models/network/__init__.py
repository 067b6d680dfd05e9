"""A network apart from its training: its architecture, initial weights and forward pass."""
