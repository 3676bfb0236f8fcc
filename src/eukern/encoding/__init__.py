"""From columns to bits and numbers. Private."""
