"""Cross-validation in NumPy and SciPy: no I/O, web or queue."""
