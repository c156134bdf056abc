"""Sharing orders among vehicles, within their capacities, shifts and time windows.

`planning.py` leads through the stages:

1. `tables.py` reads the orders and the vehicles, with `columns.py` and `loads.py`.
2. `problem.py` joins them into the `Demands` of one day. `rules.py` says what those mean, and checks a route.
3. `travel_times.py` places the stops, and estimates the time between each two in a matrix.
4. `search.py` has PyVRP solve the problem on those matrices.
5. `dispatch.py` routes each answer on the streets, and corrects the matrices where they were wrong.
6. `reasons.py` says why an order is left out.
7. `solution.py` and `pages.py` turn the routes into tables and pages, which the `Plan` of `result.py` offers.

Inside the package, an order or a vehicle is known by its position in its table.
"""
