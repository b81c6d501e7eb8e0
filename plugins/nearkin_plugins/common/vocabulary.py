"""Every word that the guess knows. It turns to them only for what the values themselves cannot show."""


def _words(written: str) -> frozenset[str]:
    return frozenset(word.strip() for word in written.split(","))


def _ladder(written: str) -> dict[str, int]:
    """Each word's step, from text such as "low < medium, moderate < high". A step of 0 is marked by a star."""
    steps = written.split("<")
    middle = next((place for place, step in enumerate(steps) if "*" in step), 0)
    return {word: place - middle for place, step in enumerate(steps) for word in _words(step.replace("*", ""))}


# In cells

NO_VALUE = _words(
    """n/a, n.a., n.a, na, n\\a, #n/a, <na>, nan, nat, null, (null), \\n, undefined, missing, (missing), blank, (blank),
    unknown, (unknown), unk, not known, not available, unavailable, not applicable, not specified, unspecified,
    not stated, not given, not provided, not reported, not recorded, not listed, no data, no answer, no response,
    tbd, tba, don't know, dont know, do not know, not sure, refused, prefer not to say, prefer not to answer,
    #value!, #ref!, #div/0!, -, --, ---, –, —, ?, ??, ???, ., .., ..."""
)
NO_TEXT = _words("none, (none), nil, no, empty, x, xx, xxx, 0")
"""These say "no value" only in a column of names, numbers or free text. Among labels, they are labels."""
CURRENCIES = _words("USD, EUR, GBP, CHF, JPY, CNY, INR, CAD, AUD")
TICKS = _words("x, y, yes, true, t, 1, on, checked, selected, ticked, ✓, ✔, ☑, ☒, ✗, *")

LADDERS = [
    _ladder(written)
    for written in (
        """terrible, awful, worst < poor, bad < fair < below average < *average, typical, ok, okay, neutral, medium,
        satisfactory, adequate < above average < good < great, better < excellent, premium
        < outstanding, exceptional, superb, ideal, perfect, best""",
        """lowest, minimal < low, lo, lower < lower middle, below average, medium low
        < *medium, med, mid, middle, moderate, average, normal, intermediate < upper middle, above average, medium high
        < high, hi, higher, upper < highest, critical, urgent, extreme""",
        "tiny < small, little, short, light < *medium, mid, midsize, average, regular < large, big, long, heavy < huge",
        "xxxs, 3xs < xxs, 2xs < xs < s < *m < l < xl < xxl, 2xl < xxxl, 3xl < xxxxl, 4xl < 5xl",
        "*trivial, minimal < slight < mild, minor < moderate < marked, major, serious < severe < critical < fatal",
        """*never, non < almost never, hardly ever < rarely, seldom < occasionally, occasional < sometimes
        < often, frequently, frequent, regularly < usually, mostly, most of the time < almost always < always""",
        "*never < yearly, annually < quarterly < monthly < fortnightly < weekly < daily < hourly",
        "*not at all < a little, slightly < somewhat, some < moderately < quite a bit < very, a lot < extremely",
        "disagree, oppose < *neutral, undecided, unsure, neither < agree, support, favor, favour",
        "negative, worse, decrease, decreased < *neutral, same, no change < positive, better, increase, increased",
        "easy < *medium, moderate, neutral, normal < hard, difficult",
        "freezing < cold < cool < *mild < warm < hot",
        "liberal, left < *moderate, centre, center < conservative, right",
        "*novice < beginner, basic < intermediate < advanced < expert",
        "*intern < entry, entry level < junior < mid, mid level < senior < lead < principal",
        "*freshman < sophomore < junior < senior",
        "*infant < toddler < child < teen, teenager, adolescent < young, young adult < adult < senior, old",
        "*bronze < silver < gold < platinum < diamond",
        """*primary, elementary < middle school, less than high school, below high school < some high school
        < secondary, high school < below college < some college < associate, junior college < college, tertiary
        < bachelor, bachelors, university < master, masters, graduate, postgraduate < doctor, doctorate, phd""",
        "*first, 1st < second, 2nd < third, 3rd < fourth, 4th < fifth, 5th < sixth, 6th < seventh, 7th < eighth, 8th",
        "*zero < one < two < three < four < five < six < seven < eight < nine < ten < eleven < twelve",
        "*i < ii < iii < iv < v < vi < vii < viii < ix < x",
        """*january, jan < february, feb < march, mar < april, apr < may < june, jun < july, jul < august, aug
        < september, sep, sept < october, oct < november, nov < december, dec""",
        """*monday, mon < tuesday, tue, tues < wednesday, wed < thursday, thu, thur, thurs < friday, fri
        < saturday, sat < sunday, sun""",
    )
]
DEGREES = _ladder(
    """not too, not very < slightly, a little, mildly < somewhat, partly, tend to < moderately, fairly, quite, rather
    < * < very, strongly, highly, much, extra, x < extremely, completely, totally, xx"""
)
"""How far a word takes a grade from the middle of its ladder."""
OPPOSITES = ("not at all ", "not ", "dis", "un", "in", "im", "ir")
MIDDLES = _words("neutral, neither, undecided, unsure")
NOTHING = _words("none, no, not, absent, without")
"""A label with one of these may lie below every grade, as "no garage" does."""
BELOW = _words("<, ≤, under, less, below, fewer, up, lt, younger")
ABOVE = _words("+, >, ≥, over, more, above, plus, older, greater, gt")
BETWEEN = _words("-, –, —, to, _") | {","}

# In the names of columns

IDS = _words("id, uuid, guid, key")
ROW_NAMES = _words("rowname, rownames, unnamed 0, ")
ROW_NUMBERS = _words("index, row")
CODES = IDS | _words(
    """code, sku, zip, zipcode, postcode, postal, plz, cep, fips, geoid, isbn, ean, upc, barcode, ssn, iban,
    naics, sic, pin"""
)
PHONES = _words("phone, telephone, téléphone, telefon, telefono, teléfono, tel, mobile, cellphone, fax")
NUMBERED = _words("number, no, num, nr, nbr")
THINGS = _words(
    """account, acct, customer, cust, client, user, member, employee, emp, patient, student, subject, person, household,
    order, invoice, ticket, policy, claim, case, serial, part, product, item, model, card, store, shop, branch, vendor,
    supplier, flight, route, tracking, reference, ref, licence, license, session, movie, post, area, country, tax"""
)
"""What a number names, in `account_number` or `userid`, as opposed to what it counts."""
GROUPS = _words(
    """region, state, county, district, country, province, city, tract, precinct, ward, zone,
    site, store, branch, department, type, category, race, ethnicity, religion, occupation, industry,
    sector, brand, species, colour, color, cluster"""
)
LINKS = _words("of, in, per, at, by, to")
"""With one of these, a name such as `years_in_state` describes an amount."""
GRADES = _words("grade, rating, tier, level, band, stage")
LATITUDES = _words("lat, latitude, latitud, breitengrad")
LONGITUDES = _words("lon, long, lng, longitude, longitud, längengrad")
BEARINGS = _words("n, e, north, east")
PLACES = _words("location, coordinates, coords, position, latlon, latlng, latlong, gps, geo")
EMBEDDINGS = _words("emb, embed, embedded, embedding, embeddings")
