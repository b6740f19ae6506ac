"""What suggestions earn: the statistics of a hold-out test, and its words. No I/O."""
