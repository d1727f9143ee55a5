"""One Prefect flow for each DVC stage. `fairpanel stage NAME` imports them as `fairpanel.stages.flows`."""
