"""The statistics behind the findings. Arrays go in, and typed results come out."""
