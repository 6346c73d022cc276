"""Whose outlines an export takes. The command line lists these without loading a study."""

from enum import StrEnum


class Take(StrEnum):
    ACCEPTED = "accepted"
    APPROVED = "approved"
    MAJORITY = "majority"
    STAPLE = "staple"
    FINAL = "final"
