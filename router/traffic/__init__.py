"""The clock: typical traffic, timed rules, routes at a time, and speeds learnt from trips."""
