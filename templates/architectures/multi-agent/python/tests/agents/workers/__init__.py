"""One test module for each worker."""
