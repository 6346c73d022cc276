"""A model's proposal, and the pure functions that correct an outline."""
