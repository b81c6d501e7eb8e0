NAMES = [
    *["Martha Jones", "Jones, Marhta", "M. Jones", "Chas Dickens", "Charles Dickens", "Zoë O'Neil", "zoe oneil"],
    *["Print Shop 22", "Printshop 22", "Мария", "李小龙", "x", "Martha Jones"],
]
STREETS = ["12 Mill Lane", "12 Mill Ln", "13 Mill Lane", "730 N. 5th Ave", "730 North Fifth Avenue", "Quay St", "3"]
PHONES = ["555-0101", "+1 312 555 0101", "(312) 555-0110 x4", 3125550101, "020 7946 0018", "+44 20 7946 0018", "911"]
DATES = ["1984-02-03", "3 Feb 1984", "02/03/1984", "1984-13-81", "3/2/84", 19840203, "1984", "May 1990"]
TITLES = ["Sony KDL-40V2500 TV", "kdl40v2500b 1080p", "Canon SD1100 IS", "Epson 11052", "HP C4480 and C4280", "sd1100"]

SAMPLES = {
    "name": ({}, NAMES),
    "address": ({}, STREETS),
    "phone": ({}, PHONES),
    "date": ({"order": "mdy"}, DATES),
    "code": ({}, ["SW1A 1AA", "sw1a1ab", 60614, "60614-2210", "60641", "A", "ab-cd"]),
    "model_number": ({}, TITLES),
    "ratio": ({}, [10, 12.5, "$1,000.00", 0, -3, -4.5, 10, 1e300]),
    "evidence": ({"base": "name", "curve": {0: -2, 0.6: -1, 1: 3}, "rarity": 0.5}, [*NAMES, "Martha Jones"]),
}
