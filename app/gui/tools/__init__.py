"""Each tool turns mouse input into one call of an edit, and knows nothing else."""
