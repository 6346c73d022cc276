"""The window. Its thread only paints and takes input; all else runs in lanes."""
