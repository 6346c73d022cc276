"""Several readers on one study: dividing the work, following it, and settling it."""
