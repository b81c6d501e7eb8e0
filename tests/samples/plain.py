COLORS = ["Blue", "Red", "blue ", "Green", "Red", "Teal", "Blue", "Green", "Red", "Red", "Teal", "Blue"]
FOOD = [["Dairy", "Cheese", "Feta"], ["Dairy", "Cheese", "Brie"], ["Dairy", "Milk"], ["Dry", "Pulses", "Lentils"]]

SAMPLES = {
    "nominal": ({}, COLORS),
    "ordinal": ({"order": ["Red", "Green", "Teal", "Blue"]}, COLORS),
    "numeric": ({}, [3, 1.5, -4, 1, 5, 9, 2.25, 6, 5, 3.5, 0, 8]),
    "flag": ({}, [True, False, True, True, False, True, False, False, True, True, False, True]),
    "lookup": ({"table": {"Blue": {"Teal": 0.8, "Green": 0.3}, "Teal": {"Blue": 0.6}, "Red": {}}}, COLORS),
    "goodall": ({}, COLORS),
    "iof": ({}, COLORS),
    "hierarchy": ({"paths": FOOD}, ["Feta", "Brie", "Milk", "Lentils", "Cheese", "Dry"] * 2),
}
