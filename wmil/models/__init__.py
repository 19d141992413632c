"""The kinds of rating model, and the registry that names them."""
