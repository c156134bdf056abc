"""Distances and times as people read them."""

MS_PER_CM_AT_1_KMH = 36


def format_distance(metres: float) -> str:
    if round(metres) < 1000:
        return f"{metres:.0f} m"
    return f"{metres / 1000:,.1f} km"


def format_duration(seconds: float) -> str:
    if round(seconds) < 60:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
