"""Each tool turns pointer input into one call of an edit, and knows nothing else."""
