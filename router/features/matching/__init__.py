"""Putting GPS traces onto streets, by a hidden Markov model and Viterbi's algorithm.

A *fix* is one recorded position, a *trace* the fixes of one trip, and a *stretch* an unbroken run of a match.
`matcher.py` leads through the stages:

1. `traces.py` reads the fixes, with `gps_files.py` for devices' files and `times.py` for their times.
2. `model.py` picks the fixes that are steps of the model, and says what each explanation of them costs.
3. `viterbi.py` makes a layer of states for each step. `transitions.py` finds the best way to each state.
4. `paths.py` follows the best states back, and lists the parts of edges that were travelled.
5. `stretches.py` makes routes of those, and `result.py` tables, pages and GPX tracks.
"""
