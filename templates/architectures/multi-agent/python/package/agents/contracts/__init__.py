"""What crosses between the lead and its workers."""
