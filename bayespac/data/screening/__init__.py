"""Which columns a model uses, and what to say of the doubtful ones."""
