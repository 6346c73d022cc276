"""The theme, small widgets and worker threads, which know nothing of studies."""
