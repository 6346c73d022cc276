"""The parts of the window. They show the document and send it commands."""
