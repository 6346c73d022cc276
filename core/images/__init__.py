"""Reading, finding, recognising and drawing pictures and masks."""
