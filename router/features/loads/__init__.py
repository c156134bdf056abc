"""How many trips use each street."""
