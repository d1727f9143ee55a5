"""What keeps applicants out of a report, and out of a redacted pack."""
