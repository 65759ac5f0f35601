"""The ceiling: no request is sent whose worst case exceeds what is left of a limit."""
