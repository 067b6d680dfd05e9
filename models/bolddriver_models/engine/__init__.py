"""The one training loop. It moves K networks at once, and knows no optimizer or callback by name."""
