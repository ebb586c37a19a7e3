"""What people call time zones, beyond the names of cities and countries in the IANA database."""

# An abbreviation stands for a place with its summer time, whichever half of the year it names.
NAMES = {
    "UTC": "utc, z, zulu, universal, coordinated universal, greenwich mean, greenwich",
    "America/New_York": "et, est, edt, eastern, us eastern, eastern us, east coast, us east coast, us east, "
    "nyc, ny, new york city, boston, washington dc, dc, miami, atlanta, philadelphia, pittsburgh, charlotte, "
    "raleigh, orlando, baltimore, massachusetts, new jersey, virginia, north carolina, ohio, pennsylvania",
    "America/Chicago": "ct, central, us central, central us, austin, dallas, houston, texas, minneapolis, "
    "nashville, new orleans, st louis, kansas city, san antonio, illinois, minnesota, wisconsin",
    "America/Denver": "mt, mdt, mountain, us mountain, colorado, utah, salt lake city, boulder",
    "America/Phoenix": "arizona",
    "America/Los_Angeles": "pt, pdt, pacific, us pacific, pacific us, west coast, us west coast, us west, "
    "la, sf, san francisco, bay area, silicon valley, california, seattle, portland, san diego, las vegas, "
    "oregon, palo alto",
    "America/Anchorage": "akst, akdt, alaska",
    "Pacific/Honolulu": "hst, hawaii, hawaiian",
    "America/Halifax": "adt, atlantic",
    "America/St_Johns": "nst, ndt, newfoundland",
    "America/Toronto": "ottawa, montreal, ontario, quebec",
    "America/Edmonton": "calgary, alberta",
    "America/Sao_Paulo": "brt, brasilia, rio, rio de janeiro",
    "America/Argentina/Buenos_Aires": "argentina",
    "America/Santiago": "chile, clt",
    "Europe/London": "uk, british, britain, great britain, united kingdom, england, scotland, wales, "
    "edinburgh, manchester, glasgow, bristol",
    "Europe/Dublin": "irish",
    "Europe/Lisbon": "portugal, porto",
    "Europe/Berlin": "germany, german, munich, hamburg, frankfurt, cologne, stuttgart, dusseldorf",
    "Europe/Paris": "french, lyon",
    "Europe/Madrid": "spain, barcelona",
    "Europe/Rome": "milan, italian",
    "Europe/Zurich": "geneva, swiss, bern, basel",
    "Europe/Amsterdam": "dutch, holland, rotterdam",
    "Europe/Warsaw": "krakow",
    "Europe/Prague": "czechia",
    "Europe/Kyiv": "ukraine, kiev",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast, cape town, south african",
    "Africa/Lagos": "wat, west africa",
    "Africa/Nairobi": "eat, east africa",
    "Asia/Jerusalem": "idt, tel aviv",
    "Asia/Dubai": "gst, gulf, uae, abu dhabi",
    "Asia/Karachi": "pkt, islamabad, lahore",
    "Asia/Kolkata": "indian, mumbai, delhi, new delhi, bangalore, bengaluru, chennai, hyderabad, pune, "
    "calcutta",
    "Asia/Bangkok": "ict, indochina",
    "Asia/Ho_Chi_Minh": "hanoi, saigon, ho chi minh city",
    "Asia/Jakarta": "wib",
    "Asia/Singapore": "sgt",
    "Asia/Kuala_Lumpur": "malaysia, myt",
    "Asia/Manila": "pht, philippine",
    "Asia/Hong_Kong": "hkt, hk",
    "Asia/Shanghai": "china, beijing, shenzhen",
    "Asia/Seoul": "kst, korea, south korea, korean",
    "Asia/Tokyo": "jst, japanese, osaka, kyoto",
    "Australia/Perth": "awst, australian western",
    "Pacific/Auckland": "nzst, nzdt, nzt, nz, new zealand, wellington",
}

# Names that several places use: the person's own zone if it is among them, or else the first.
SHARED = {
    "ist": "Asia/Kolkata Europe/Dublin Asia/Jerusalem",
    "cst": "America/Chicago Asia/Shanghai Asia/Taipei America/Mexico_City America/Havana America/Regina "
    "America/Costa_Rica America/Guatemala",
    "cdt": "America/Chicago America/Havana",
    "mst": "America/Denver America/Phoenix",
    "pst": "America/Los_Angeles Asia/Manila",
    "gmt": "UTC Europe/London Europe/Dublin",
    "bst": "Europe/London Asia/Dhaka",
    "ast": "America/Halifax America/Puerto_Rico Asia/Riyadh Asia/Qatar Asia/Kuwait Asia/Baghdad",
    "aest": "Australia/Sydney Australia/Brisbane",
    "acst": "Australia/Adelaide Australia/Darwin",
}
# Those of SHARED that nearly everyone means in one way, so that no remark is needed for the first.
USUAL = ("pst", "cdt", "gmt")

# Names for a band of places with one clock: the person's own zone if it keeps that clock.
BANDS = {
    "Europe/Berlin": "cet, cest, central european, central europe, mez, mesz",
    "Europe/Athens": "eet, eest, eastern european, eastern europe",
    "Europe/Lisbon": "wet, western european",
    "Australia/Sydney": "aedt, aet, australian eastern, canberra",
    "Australia/Adelaide": "acdt, australian central",
}

# IANA places that, said alone, are far more often a word, a holiday or somebody's name.
NOT_PLACES = frozenset(
    {"christmas", "easter", "wake", "center", "reunion", "midway", "troll", "davis", "casey", "palmer"}
    | {"knox", "marengo", "stanley", "chad", "georgia", "victoria", "jersey", "san jose", "cordoba"}
)
