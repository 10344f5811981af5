"""From columns to a matrix of features."""
