"""The words that people head their columns with. In each list the likeliest comes first."""

from router.core.units import KMH_PER_MPH

# The names of the columns for each part of a stop. Case, accents, spaces and punctuation do not count.
PARTS = {
    "lat": "lat latitude breitengrad latitud latitudine y",
    "lon": "lon lng long longitude längengrad longitud longitudine x",
    "coordinates": "coordinates coords latlon latlng latlong latitudelongitude gps gpscoordinates "
    "koordinaten coordonnées coordonnéesgps coordenadas coordinate wkt geometry geom maplink mapslink "
    "googlemaps googlemapslink",
    "address": "address fulladdress addr adresse anschrift adres osoite morada endereço dirección indirizzo "
    "domicilio adressecomplète adressepostale direccióncompleta indirizzocompleto endereçocompleto",
    "street": "street streetaddress streetname address1 addressline1 addr1 street1 streetaddress1 line1 "
    "adresse1 road strasse str straat katu katuosoite gata ulica rue rua calle via voie logradouro "
    "streetandnumber strassenr strassehausnummer strassehausnr strasseundhausnummer strasseundnr rueetnuméro "
    "nomderue nomdevoie calleynúmero viaenumerocivico ruaenúmero street_nam street_add",
    "line2": "address2 addressline2 addr2 street2 streetaddress2 line2 adresse2",
    "line3": "address3 addressline3 addr3 street3 line3 adresse3",
    "line4": "address4 addressline4 addr4 line4",
    "place": "location place stop",
    "house": "housenumber houseno housenr housenum hnr hno hsnr hausnummer hausnr streetnumber streetno "
    "streetnr streetnum stno strnr addressnumber addressno buildingnumber buildingno doornumber doorno "
    "civicnumber civico numerocivico huisnummer huisnr husnummer husnr talonumero nrdomu ncivico nocivico "
    "numéroderue numérodevoie noderue númerodeporta nodeporta nodaporta house_numb housenumbe house "
    "hseno strno bldgno bldgnr bldgnum bldgnumber buildingnr buildingnum propertyno propertynumber "
    "premiseno premisenumber premisesno premisesnumber",
    # These hold a house's number in some tables, and its name or kind in others.
    "building": "building bldg door premise premises civic plot plotno plotnumber haus porta portal",
    "number": "number no nr num nummer número nro",  # of a house, or of the row
    "suffix": "housenumbersuffix housesuffix numbersuffix houseletter hausnummerzusatz hnrzusatz toevoeging",
    "suburb": "suburb village locality borough ortsteil stadtteil quartier barrio frazione bairro",
    "postcode": "postcode postalcode zip zipcode zippostalcode zippostcode postal plz postleitzahl "
    "códigopostal codepostal postinumero postnummer postnr cep cp cap codicepostale codpostal postal_cod",
    "town": "city town towncity citytown cityname townname posttown municipality plzort ort stadt gemeinde "
    "wohnort ville commune cidade localidade ciudad città comune plaats woonplaats kaupunki kunta "
    "postitoimipaikka localité localidad località población municipio",
    "county": "county",
    "state": "state province stateprovince statecode bundesland provincia prov uf",
    "country": "country countrycode countryname land pays país paese nazione",
}

# A role stands before or after a part's word, as "from" does in from_lat, and says which stop it is part of.
STOP = (
    "", "addr", "delivery", "shipping", "shipto", "customer", "stop", "site", "store", "home", "recipient",
    "ship", "deliverto", "liefer", "kunden", "empfanger", "livraison", "delivraison", "entrega", "deentrega",
    "deenvio", "consegna", "diconsegna", "dispedizione",
)  # fmt: skip
FROM = ("from", "origin", "start", "source", "pickup", "orig", "src", "von")
TO = ("to", "destination", "end", "target", "dropoff", "dest", "dst", "delivery", "nach", "ziel")
# These roles are tried only if FROM or TO finds no stop: beside "from", a column "depart" holds times.
OTHER_FROM = (
    "depart", "dedepart", "origine", "origen", "deorigen", "origem", "deorigem", "partida", "departida",
    "partenza", "dipartenza", "abhol", "desde", "de", "da",
)  # fmt: skip
OTHER_TO = (
    "arrivee", "darrivee", "destino", "dedestino", "destinazione", "didestinazione", "arrivo", "diarrivo",
    "liefer", "hasta", "vers", "para", "a",
)  # fmt: skip
SHORT_FROM = ("o", "1")
SHORT_TO = ("d", "2")
VIA = ("via", "waypoint", "waypoints", "stopover", "through", "uber", "zwischenstopp", "zwischenziel", "stop")

# A column with one of these words holds no part of a stop, as in "Email address" and "Street type".
NOT_A_PLACE = (
    "email mail ip mac web url billing bill invoice birth phone id type class count time date min minutes "
    "km m s found note notes facturation facturacion fatturazione cobranca"
)
# An address line such as "Flat 2" is about the inside of a building, and does not help to find it.
DWELLINGS = "flat apt apartment suite ste unit floor room whg wohnung etage"

# What programs write in a cell that has no value.
NO_VALUE = frozenset(("", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "None", "-", "\\N"))
# What a spreadsheet shows where a formula has failed.
FORMULA_ERRORS = frozenset(
    ("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#WERT!")
)
NO_VALUE |= FORMULA_ERRORS
# What a row of units, below the header, may say.
UNIT_CELLS = "deg|degrees?|dd|wgs ?84|m|km|s|min|h|kg|t"
# What a row of totals begins with.
SUMS = (
    "(?:grand |sub-?|sous-)?totals?|total g[eé]n[eé]ral|total geral|totale|totaal|sum|somme|somma|suma|soma|"
    "(?:gesamt|zwischen)?summe|(?:ins)?gesamt|gesamtergebnis|yhteensä"
)
MEANS = "average|mean|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio"

# The columns that name a row.
LABELS = (
    "id", "name", "label", "stop id", "stop name", "code", "customer", "store", "site", "title", "nom",
    "nombre", "nome", "kunde", "firma", "client", "cliente",
)  # fmt: skip

# The columns of a table of speeds.
WAYS = ("way_id", "osm_way_id", "way", "osm_way", "osm_id", "id")
SPEEDS = "speed speeds maxspeed limit velocity tempo geschwindigkeit vitesse nopeus"
# Words in the name of a column of speeds that are no unit.
SPEED_FILLERS = "max avg average mean travel in value"
NEW_SPEED = "new proposed planned scenario target after neu"
OLD_SPEED = "old current existing original osm before alt maxspeed"
SPEED_UNIT_COLUMNS = ("speed unit", "speed units", "unit", "units")
# One of each unit of speed, in km/h.
KMH_IN = {
    **dict.fromkeys(("kmh", "kph", "kmph", "kmhr", "kmperh", "kmperhour"), 1.0),
    **dict.fromkeys(("mph", "mih", "milesperhour"), KMH_PER_MPH),
    **dict.fromkeys(("ms", "mps", "msec", "mpers", "metrespersecond", "meterspersecond"), 3.6),
}
