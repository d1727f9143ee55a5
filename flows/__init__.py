"""One Prefect flow for each DVC stage: `python -m flows.<stage>`."""
