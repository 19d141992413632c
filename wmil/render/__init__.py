"""Draw analysed reviews as HTML, for notebooks and the report."""
