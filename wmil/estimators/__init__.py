"""scikit-learn estimators over bags."""
