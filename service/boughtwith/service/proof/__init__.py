"""Records what carts were shown, and joins that to their checkouts."""
