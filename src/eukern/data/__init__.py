"""Tables, column types and input checks. Private."""
