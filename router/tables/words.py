"""The words that people head their columns with. In each list the likeliest comes first."""

# What a column holds of a stop. Case, accents, spaces and punctuation do not count.
PARTS = {
    "lat": "lat latitude breitengrad latitud latitudine y",
    "lon": "lon lng long longitude längengrad longitud longitudine x",
    "coordinates": "coordinates coords latlon latlng latlong",
    "address": "address fulladdress addr adresse anschrift adres osoite morada endereço dirección indirizzo",
    "street": "street streetaddress streetname address1 addressline1 addr1 street1 streetaddress1 line1 "
    "adresse1 road strasse str straat katu katuosoite gata ulica rue rua calle via",
    "line2": "address2 addressline2 addr2 street2 streetaddress2 line2 adresse2",
    "line3": "address3 addressline3 addr3 street3 line3 adresse3",
    "line4": "address4 addressline4 addr4 line4",
    "place": "location place stop",
    "house": "housenumber houseno housenr housenum hnr hno hsnr hausnummer hausnr streetnumber streetno "
    "streetnr streetnum stno strnr addressnumber addressno buildingnumber buildingno doornumber doorno "
    "civicnumber civico numerocivico huisnummer huisnr husnummer husnr talonumero nrdomu house",
    "number": "number no nr num nummer número nro",  # of a house, or of the row
    "suffix": "housenumbersuffix housesuffix numbersuffix houseletter hausnummerzusatz hnrzusatz toevoeging",
    "suburb": "suburb village locality borough ortsteil stadtteil",
    "postcode": "postcode postalcode zip zipcode zippostalcode zippostcode postal plz postleitzahl "
    "códigopostal codepostal postinumero postnummer postnr cep",
    "town": "city town towncity citytown cityname townname posttown municipality plzort ort stadt gemeinde "
    "wohnort ville commune cidade localidade ciudad città comune plaats woonplaats kaupunki kunta "
    "postitoimipaikka",
    "county": "county",
    "state": "state province stateprovince statecode bundesland provincia",
    "country": "country countrycode countryname",
}

# Marks stand before or after a part's word, as in from_lat, and say whose part it is.
STOP = ("", "addr", "delivery", "shipping", "shipto", "customer", "stop", "site", "store", "home")
FROM = ("from", "origin", "start", "source", "pickup", "orig", "src", "von")
TO = ("to", "destination", "end", "target", "dropoff", "dest", "dst", "delivery", "nach", "ziel")
SHORT_FROM, SHORT_TO = ("o", "1"), ("d", "2")
VIA = ("via", "waypoint", "waypoints", "stopover", "through", "uber", "zwischenstopp", "zwischenziel", "stop")

# A column with one of these words holds no part of a stop, as in "Email address" and "Street type".
NOT_A_PLACE = (
    "email mail ip mac web url billing bill invoice birth phone id type class count time date min minutes "
    "km m s found note notes"
)
# An address line that is only one of these and a number tells nothing of where the house is.
UNITS = "flat apt apartment suite ste unit floor room whg wohnung etage"

LABELS = ("id", "name", "label", "stop id", "stop name", "code", "customer", "store", "site", "title")

WAYS = ("way_id", "osm_way_id", "way", "osm_way", "osm_id", "id")
SPEEDS = "speed speeds maxspeed limit velocity tempo geschwindigkeit vitesse nopeus"
SPEED_FILLERS = "max avg average mean travel in value"
NEW_SPEED = "new proposed planned scenario target after neu"
OLD_SPEED = "old current existing original osm before alt maxspeed"
SPEED_UNIT_COLUMNS = ("speed unit", "speed units", "unit", "units")
KMH_IN = {
    **dict.fromkeys(("kmh", "kph", "kmph", "kmhr", "kmperh", "kmperhour"), 1.0),
    **dict.fromkeys(("mph", "mih", "milesperhour"), 1.609344),
    **dict.fromkeys(("ms", "mps", "msec", "mpers", "metrespersecond", "meterspersecond"), 3.6),
}
