"""Where replies are kept: SQLite on one machine, or PostgreSQL for many."""
