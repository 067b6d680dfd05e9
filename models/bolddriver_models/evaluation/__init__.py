"""What can be said about trained networks, without exporting them."""
