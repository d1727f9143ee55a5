# Does a weighted average of agents' opinions beat the plain mean? A simulation: it calls no model.
format: 1
seed: 42

study:
  problems: 500       # for each setting and seed
  seeds: 20           # intervals are taken over these
  calibration: 200    # separate problems, on which the hybrid estimates the error correlation

  # Each experiment varies one of the defaults. An empty list leaves it out.
  defaults: {agents: 7, correlation: 0.3, quality: 0.8}
  agents: [3, 5, 7, 9, 11, 15, 21]                # A
  correlation: [0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]  # B: from 0 to 1
  quality: [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]        # C: above 0, at most 1

  confidence: inverse # leads the figures; inverse, linear, echo and random are all run and reported
  linked: false       # true: an agent with better evidence makes smaller errors
