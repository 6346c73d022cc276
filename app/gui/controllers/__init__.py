"""One controller for each job of the window. Each declares its own actions."""
