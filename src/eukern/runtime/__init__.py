"""Compilation, threads, the memory budget and progress. Private."""
