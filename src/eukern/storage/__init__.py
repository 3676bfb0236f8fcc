"""The model file: JSON and arrays only. Private."""
