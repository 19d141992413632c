"""The networks of the two papers, which read a sentence word by word. They need PyTorch."""
