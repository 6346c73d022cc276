"""The window's commands that ask something or run as a job, and then report."""
