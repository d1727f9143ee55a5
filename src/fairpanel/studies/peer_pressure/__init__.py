"""The peer-pressure study: whether an agent gives up its answer when scripted peers disagree, and for whom."""
