"""Outlines as shapes, and what can be measured of them."""
