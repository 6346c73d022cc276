"""Exporting and importing, with one module for each format."""
