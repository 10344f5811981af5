"""Which rows are independent of each other."""
