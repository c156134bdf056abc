"""The words of addresses, in the major languages. All are as `fold(word, keyboard=True)` gives them."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _table(entries: str) -> dict[str, tuple[str, ...]]:
    """Read entries of the form key=value,value."""
    pairs = (entry.split("=") for entry in entries.split())
    return {key: tuple(values.split(",")) for key, values in pairs}


# What a short word may stand for, the likeliest first.
ABBREVIATIONS = _table("""
    n=north,nord,norte s=south,san,sao,sur e=east w=west
    ne=northeast nw=northwest se=southeast sw=southwest nth=north sth=south
    st=street,saint,sankt,sint rd=road ave=avenue,avenida av=avenue,avenida,avinguda
    dr=drive,doktor,doctor,doutor
    ct=court ln=lane pl=place,platz,plaza,plein,plac sq=square blvd=boulevard bd=boulevard bvd=boulevard
    cl=close,calle cres=crescent cr=crescent cir=circle ter=terrace terr=terrace tce=terrace gdns=gardens
    gr=grove,grosse,grosser hwy=highway pkwy=parkway expy=expressway fwy=freeway trl=trail aly=alley wy=way
    pde=parade pk=park mt=mount,mont ft=fort pt=point hts=heights gt=great upr=upper lwr=lower jr=junior
    ctr=center,centre center=centre theater=theatre stn=station hosp=hospital univ=university
    str=strasse,straat,street,strada hbf=hauptbahnhof bhf=bahnhof bf=bahnhof kl=kleine,kleiner
    prof=professor bgm=buergermeister burg=burgemeester
    r=rua,rue ste=sainte imp=impasse ch=chemin che=chemin rte=route,rue fbg=faubourg all=allee gen=general
    c=calle,carrer,corso avda=avenida pza=plaza pso=paseo ctra=carretera sta=santa,station sto=santo
    tv=travessa trav=travessa pc=praca pca=praca lg=largo lgo=largo estr=estrada al=alameda,aleja,aleje
    v=via,van vle=viale pzza=piazza cso=corso ul=ulica,ulice nam=namesti cad=caddesi cd=caddesi sk=sokak
    ул=улица пр=проспект,проезд просп=проспект пер=переулок пл=площадь наб=набережная ш=шоссе бул=бульвар
    туп=тупик б=большая,большои м=малая,малыи вул=вулиця
""")
# Abbreviations with a mark inside, which would otherwise fall into two words.
CONTRACTIONS = {
    "пр-т": "проспект", "пр-кт": "проспект", "пр-д": "проезд", "б-р": "бульвар",
    "p.za": "piazza", "p.zza": "piazza", "c.so": "corso", "v.le": "viale",
}  # fmt: skip
# The ends of compounds, as in "Hauptstr". Single letters count only before a full stop: "Unionink."
SHORT_ENDINGS = _table("str=strasse,straat pl=platz,plein ln=laan")
DOTTED_ENDINGS = _table("k=katu,kuja t=tie g=gasse,gatan,gade,gata v=vaegen,vej,veien w=weg")
ORDINALS = {
    word: f"{number}th"
    for number, word in enumerate(
        ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"), 1
    )
}

# Streets of these types have the house number written first.
TYPES_AFTER_NAME = _set("""
    street road avenue drive court lane place square boulevard close crescent circle terrace gardens grove
    highway parkway expressway freeway trail alley way parade walk row mews rise view hill
""")
TYPES_BEFORE_NAME = _set("rue avenue boulevard place impasse chemin quai allee route")
COMPOUND_TYPES = (
    "strasse", "weg", "gasse", "platz", "allee", "ring", "damm", "ufer", "pfad", "straat", "laan", "plein",
    "gracht", "katu", "tie", "kuja", "polku", "gatan", "vaegen", "gade", "vej",
)  # fmt: skip
STREET_TYPES = (
    TYPES_AFTER_NAME
    | TYPES_BEFORE_NAME
    | frozenset(COMPOUND_TYPES)
    | _set("""
        calle carrer avenida plaza paseo carretera camino rua travessa praca largo estrada alameda via viale
        piazza corso vicolo strada ulica aleja plac triq sqaq pjazza misrah caddesi sokak dori
        улица проспект проезд переулок площадь набережная шоссе бульвар тупик аллея вулиця
    """)
)
PARTICLES = _set(
    "the of and de du des la le les del della di da do dos das el il ir is it ix iz id in ta tal"
)
# Words, or parts of compounds, that tell sister streets apart. No typo is corrected across one.
CONTRASTS = (
    "north", "south", "east", "west", "nord", "sued", "norte", "oeste", "ouest", "noord", "zuid", "upper",
    "lower", "inner", "outer", "ober", "unter", "pohjois", "etelae", "север", "южн", "запад", "восточ",
)  # fmt: skip
SHORT_CONTRASTS = _set(
    "ost est sud sur sul este leste old new ii iii iv vi vii viii ix xi xii xiii xiv xv xvi"
)

# A wrong letter is a slip if its key touches the right one's, or if it sounds alike.
NEIGHBOURING_KEYS = _set("qwertyuiop asdfghjkl zxcvbnm qawsedrftgyhujikolp azsxdcfvgbhnjmk tzu ayx")
LIKE_SOUNDS = tuple(
    map(frozenset, ("aeiou", "eiy", "ijy", "ckq", "csz", "dt", "bp", "gk", "fvw", "bv", "gj"))
)

# Words for kinds of place, by the OSM value that they describe.
_KINDS = _table("""
    station=station,railway,train,rail,metro,subway,bahnhof,gare,estacion,estacao,stazione,asema,метро,станция,駅
    bus_station=bus,station stop=bus,tram,stop,haltestelle hotel=hotel,hotelli,гостиница hostel=hostel
    museum=museum,musee,museo,museu,музеи hospital=hospital,krankenhaus,hopital,sairaala,больница
    restaurant=restaurant,ravintola,ristorante,restaurante cafe=cafe,kahvila pub=pub,bar bar=bar,pub
    library=library,bibliothek,kirjasto theatre=theatre cinema=cinema,kino school=school,schule
    place_of_worship=church,kirche mall=mall,shopping,centre department_store=department,store
    supermarket=supermarket park=park pharmacy=pharmacy
""")
KIND_WORDS = {kind: frozenset(words) for kind, words in _KINDS.items()}
ANY_KIND_WORD = frozenset().union(*KIND_WORDS.values())
GENERIC_WORDS = STREET_TYPES | PARTICLES | ANY_KIND_WORD

NUMBER_MARKS = _set("no nr num number numero n nro д дом")
NUMBER_PARTS = {"корпус": "к", "корп": "к", "строение": "с", "стр": "с"}
FLAT_WORDS = _set("""
    flat apartment apt unit suite ste room rm floor floors fl level wohnung whg etage stock og app appt
    appartement apto piso puerta andar int interno piano as asunto krs lgh кв квартира офис оф этаж подъезд
""")
FLOOR_NAMES = _set("ground top first second third")
FLAT_SIDES = _set("links rechts eg dg esq dto izq dcha")  # these need no number
JUNCTION_WORDS = _set("and at x und ecke et y e con ja och и")
JUNCTION_OPENINGS = _set("corner junction intersection of the ecke kreuzung angle esquina угол")

# Names in common use that ISO 3166 lacks.
COMMON_NAMES = {
    "GB": ("UK", "Great Britain", "Britain"), "US": ("America",), "NL": ("Holland", "The Netherlands"),
    "RU": ("Russia", "Россия", "РФ"), "DE": ("BRD",), "DE-NW": ("NRW",),
    "TR": ("Turkey",), "AE": ("UAE",),
}  # fmt: skip
COUNTRY_LANGUAGES = (
    "de",
    "fr",
    "es",
    "it",
    "pt",
    "nl",
    "fi",
    "sv",
    "da",
    "pl",
    "cs",
    "ru",
    "uk",
    "ja",
    "zh_CN",
)
STATE_LANGUAGES = ("en", "ru", "ja")
STATE_ENDINGS = "都府県"  # a Japanese prefecture's name is written with one of these
