"""Networks as Keras models, and their weights as one flat row."""
