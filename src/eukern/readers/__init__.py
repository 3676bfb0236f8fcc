"""Users' files become tables: `formats.open_source`, then `tables.read_table`. Private."""
