"""From a record's bytes to plain values: dicts, lists, text, numbers, booleans and None."""
