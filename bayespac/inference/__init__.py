"""From a model's log density to draws from its posterior."""
