"""Streets, the turn graph made from them, and stops placed on them."""
