"""From a family to its weights, one criterion a file. Private."""
