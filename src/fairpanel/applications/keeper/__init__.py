"""A worker's own process. It starts the application, guards its connections, and ends it with all that it started.

There is one for each worker, so these modules import nothing of the library that is slow to load.
"""
