"""A report as plain blocks, and their forms as a page, a PDF, a Word file and text for a terminal."""
