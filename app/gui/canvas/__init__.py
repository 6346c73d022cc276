"""The picture with its outlines, and the tools that act on it."""
