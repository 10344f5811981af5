"""From cells to numbers, dates, levels and labels."""
