"""From the edges of a trip to turn-by-turn directions, in these stages:

1. `course.py` surveys a leg. A *stretch* is the part of the leg on one edge, and a *side road* is any other
   road at the junction where a stretch begins. Both are ROAD records (`roads.py`).
2. `maneuvers.py` judges each junction, and finds where the traveller must be told something.
3. `tidying.py` joins the maneuvers that a traveller takes as one, and drops needless ones.
4. `guidance.py` runs those stages, and measures the travel between the maneuvers.
5. `steps.py` folds changes of name into the step before, and makes the public `Step` objects. `wording.py`
   words them, from the sentences that phrases/ holds for each language.

The first four are kernels. The server's OSRM replies need no words, and stop after them.
"""
