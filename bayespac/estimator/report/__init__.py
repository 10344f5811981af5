"""Tables, plots and the report page of a fitted model."""
