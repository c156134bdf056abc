"""Sharing orders among vehicles, within their capacities, shifts and time windows.

`planning.py` leads through the stages:

1. `tables.py` reads the orders and the vehicles, and `problem.py` puts their times on one day.
2. `travel_times.py` places the stops, and estimates the time between each two in a matrix.
3. `search.py` has PyVRP solve the problem on those matrices.
4. `dispatch.py` routes each answer on the streets, and corrects the matrices where they were wrong.
5. `solution.py` turns the routes into tables and pages, which the `Plan` of `result.py` offers.

Inside the package, an order or a vehicle is known by its position in its table.
"""
