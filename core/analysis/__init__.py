"""Scores and statistics for an image, a study or a folder of masks."""
