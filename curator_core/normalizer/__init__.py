"""BERT's character normalization, with the same bytes on the CPU and the GPU."""
