"""One test module for each of the project's own tools."""
