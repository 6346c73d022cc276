"""A folder of images under review, and the rules of reading it."""
