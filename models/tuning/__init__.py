"""Fine-tuning on a reader's outlines, and the fair check of one model against another."""
