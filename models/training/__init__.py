"""One engine for training, distilling and fine-tuning."""
