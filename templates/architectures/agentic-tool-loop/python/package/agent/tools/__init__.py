"""One module per tool. `registry` lists them and `spec` says what a tool is."""
