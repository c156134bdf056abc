"""Each country's speed limits where no sign says otherwise, for cars and for heavy goods vehicles.

The figures are from the OpenStreetMap wiki's page "Default speed limits" (CC BY-SA 2.0), by way of the table
that the project osm-legal-default-speeds makes of it and GraphHopper ships. A country whose states each set
their own limits has no row.
"""

import math
from functools import cache
from typing import NamedTuple

from router.core.units import KMH_PER_MPH
from router.graph.profile import HEAVY_GOODS_T

WALKING_PACE_KMH = 7  # what a law means by walking pace

# After a row's codes come the limits for cars, in the order of the fields of `Limits`. After the bar come
# those for goods vehicles of over 3.5 t without a trailer, which have none for living streets. "80/60>7.5"
# is 80, but 60 above 7.5 t. A dash, or a row that ends early, gives no limit.
_IN_KMH = """
AD 20 50 90 90 120
AE - 60 100 100 120 | - 80 80 80
AF - - 90
AL - 40 80 90 110 | - 70/60>12 70/60>12 90/80>12
AM,AZ,BY,KG,RU 20 60 90 90 110 | - 70 70 90
AO - 60 90 100 120 | 50 80 80 90
AR - 60 110 120 130 | - 80 80 80
AT walk 50 100 100 130 | - 70 80 80
AU - 50 100 100 110 | - 100 100 100
AW,LI - 50 80
BA walk 50 80 100 130 | - 80/70>7.5 80/70>7.5 80/70>7.5
BB - - 60 | - 50 50 50
BE,BE-WAL 20 50 90 120 120 | - 90 90 90
BE-BRU 20 30 70 120 120 | - 90 90 90
BE-VLG 20 50 70 120 120 | - 90 90 90
BF - 50 90
BG 20 50 90 120 140 | - 80 90 100
BH - 60 100 | 50 80 80 80
BI - 50 80 100 | - -/50>10 -/90>10
BJ,NE - 50 90 90 110 | - -/90>10 -/90>10 -/90>10
BN - 60 | - 80/75>7.5 80/75>7.5 80/75>7.5
BO - 40 80
BR - 60 100 110 110 | - 90 90 90
BT - 30 50 | - 35 35 35
BW 30 60 100 | - 80 80 80
CD - 60 90 120 120 | - - -/90>7.5 -/90>7.5
CF,CG,CM,GA,GQ,TD - 60 110 | 40 90/60>12.5 90/60>12.5 90/60>12.5
CH 20 50 80 100 120 | - 80 80 80
CI - 70 110 110 120 | 50 90/80>16 90/80>16 90/80>16
CL - 50 100 120 120 | - 90 90 90
CN - 50 70 - 120 | - - - 100
CO - 50 90 90 120 | - 80 80 80
CR - 50 60
CU - 50 90 90 100 | - 80 80 90
CV,TL - 50 90 100 120 | - 80 80 90
CW - 40 60 80
CY,HT,SD - 50
CZ 20 50 90 110 130 | - 80 80 80
DE walk 50 100 - - | - 80/60>7.5 80/60>7.5 80
DK 15 50 80 80 130 | - 80 80 80
DO - 35 60 | - 50 50 50
EC - 50 100 | - 70 70 70
EE 20 50 90
EG - 60 90 100 100 | - 70 80 80
ES 20 30 90 90 120 | - 80 80 90
FI 20 50 80 100 120 | - 80 80 80
FJ - 50 80 | - 60 60 60
FR 20 50 80 110 130 | - 80 90/80>12 90
GE 20 60 90 90 110 | - 70 70 80
GH - 50 90 90 100 | - 75 75 75
GR - 50 90 110 130 | - 80 80 85
GT - 60 80 90 100 | 50 60 70 80
HK - 50 50 | - -/70>5.5 -/70>5.5 -/70>5.5
HR walk 50 90 110 130 | - 80 80 90
HU 20 50 90 110 130 | - 70 70 80
ID - 50 80 80 100
IE - 50 80 100 120 | - 80 80 90
IL 30 50 80 90 110 | - -/80>12 -/80>12 -/80>12
IN - 70 70 100 120 | 60 60 80 80
IS 10 50 90
IT - 50 90 110 130 | - 80/70>12 80/70>12 100/80>12
JP - 60 60 60 100 | - 80 80 80
KE - 50 100 110 110 | - 80 80 80
KH - 60 100 | - 80 80 80
KI - 40 60
KR - 50 60 80 100
KZ 20 60 110 110 140 | - 70 70 90
LS - 60 100 100 120 | - -/80>9 -/80>9 -/80>9
LT 20 50 90 120 130 | - 80 90 90
LU 20 50 90 90 130 | - -/75>7.5 -/75>7.5 -/90>7.5
LV 20 50 90 110 | - -/80>7.5 -/90>7.5 -/90>7.5
MC,NR,SG,TW - 50 50
MD 20 50 90 110 | - 70 90 90
MK - 50 90 110 130 | - 80/70>7.5 80/70>7.5 90/80>7.5
MN 20 60 80 100
MO - 60 60 | 50 50 50 50
MT - 50 80 80 80 | 30 40 40 40
MU - 60 80 80 110 | - 60 60 70
MW - 50 80 100 | - -/80>9 -/80>9 -/80>9
MX,NI - 50 100
MZ - 60 120 | - 100 100 100
NA - 60 120 120 120 | - -/80>9 -/80>9 -/80>9
NG - 50 80 80 100 | 45 50 50 60
NL 15 50 80 100 130 | - 80 80 80
NO walk 50 80 80 110 | - 80 80 80
NP - 40 80 | - 70 70 70
NZ 10 50 100 100 100 | - 90 90 90
PA - 40 100 100 120
PE - 40 100 | - 80 80 80
PG - 60 100
PH - 30 80 | - 50 50
PK - 55 70 80 130
PL 20 50 90 100 140 | - 70 80 80
PS - 50 80 80 110 | - - - -/90>12
PT 20 50 90 100 120 | - 80 80 90
PY - 50 110 | 40 90 90 90
RO 20 50 90 100 130 | - 80/70>7.5 90/80>7.5 110/90>7.5
RS 10 50 80 100 120 | - 80/70>7.5 80/70>7.5 100/90>7.5
RW - 40 80 | - 60 60 60
SA - 50 120 | 30 70 70 70
SE walk 50 70 70 110 | - 90 90 90
SI 10 50 90 110 130 | - 80 90 90
SK 20 50 90 90 130 | - 90 90 100
SN - - 90 110 110 | - 85/75>10/65>16/50>22 85/75>10/65>16/50>22 85/75>10/65>16/50>22
SS - 45
SV - 50 90 | 40 70 70 70
TH - 80 90 100 120 | 60 80 90 90
TN - 50 90 90 110 | - 80/70>12/60>19 80/70>12/60>19 100/90>12/80>19
TR - 50 90 110 120 | - 80 85 90
TT - 50 80 | - 65 65 65
TV - 40 40
TZ - 50 110 | - 80 80 80
UA 20 50 90 110 130
UY - 45 90 | - 80 80 80
UZ - 70 100 | - 80 80 80
VE - 40 70 70 90
VN - 50 80 90 120 | - 70 80
ZA - 60 100 100 120 | - -/80>9 -/80>9 -/80>9
ZM - 40 100 | - 80 80 80
"""
_IN_MPH = """
AG,MS - 20 40 | 15 25 25 25
AS - 15 25
BS - 25 30
FM - 25 25
GB - 30 60 70 70 | - 50 60 70/60>7.5
GB-SCT - 30 60 70 70 | - 50/40>7.5 60/50>7.5 70/60>7.5
GB-WLS - 20 60 70 70 | - 50 60 70/60>7.5
GD - 20 40 | - 35 35 35
GG - 35 35 | 25 25 25
GU - 45 45
GY - 30 40
IM 20 30 60 | - 50/40>7.5 50/40>7.5
JE - 40 40 | 30 30 30
KN - 20 40 | - 30 30
LR - 25 45
MH - 25 40
MM - 30 50
PN,SH - 30 30
PR - 25 45 45 65 | 15 35 35 55
VI - 20 35 | 10 30 30
WS - 25 35
"""
# The limit in towns on a street with two or more lanes each way, where that differs.
WIDE_STREET_KMH = {"ES": 50}


class Limits(NamedTuple):
    """Speed limits in km/h, by kind of road. One that is absent or unknown is infinite."""

    living_street: float = math.inf
    urban: float = math.inf
    rural: float = math.inf
    dual_carriageway: float = math.inf
    motorway: float = math.inf


# For each code in ISO 3166: the km/h in one unit of its row, and the row.
_ROWS = {
    code: (kmh_per_unit, row)
    for table, kmh_per_unit in ((_IN_KMH, 1), (_IN_MPH, KMH_PER_MPH))
    for codes, _, row in (line.partition(" ") for line in table.strip().splitlines())
    for code in codes.split(",")
}


@cache
def limits_in(region: str) -> Limits:
    """Return the limits of a region, or else of its country, that a sign may raise or lower."""
    kmh_per_unit, row = _row_of(region)
    return Limits(*(_limit_kmh(cell, kmh_per_unit, 0) for cell in row.partition("|")[0].split()))


@cache
def goods_limits_in(region: str, weight_t: float) -> Limits:
    """Return the limits that bind a vehicle of this weight whatever the signs allow."""
    if weight_t <= HEAVY_GOODS_T:
        return Limits()
    kmh_per_unit, row = _row_of(region)
    cells = row.partition("|")[2].split()
    return Limits(math.inf, *(_limit_kmh(cell, kmh_per_unit, weight_t) for cell in cells))


def _row_of(region: str) -> tuple[float, str]:
    return _ROWS.get(region) or _ROWS.get(region[:2]) or (1, "")


def _limit_kmh(cell: str, kmh_per_unit: float, weight_t: float) -> float:
    limit, *steps = cell.split("/")
    for step in steps:
        lower, above_t = step.split(">")
        if weight_t > float(above_t):
            limit = lower
    return {"-": math.inf, "walk": WALKING_PACE_KMH}.get(limit) or float(limit) * kmh_per_unit
