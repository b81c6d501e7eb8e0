TEXTS = [
    "The cat naps",
    "A dog naps in the sun",
    "the cat naps!",
    "Dog bites dog",
    "The kitten sleeps",
    "Rain, rain, then sun",
    "A puppy sleeps in the rain",
    "cat",
    "The sun and the rain and the cat",
    "Kitten bites puppy",
    "Café cat",
    "The dog sleeps and the cat naps",
]
VECTORS = {
    "cat": [0.0, 0.0, 1.0],
    "kitten": [0.2, 0.1, 1.0],
    "dog": [1.0, 0.5, 1.0],
    "puppy": [1.1, 0.7, 0.9],
    "naps": [5.0, 5.0, 0.0],
    "sleeps": [5.2, 4.7, 0.1],
    "bites": [3.0, -2.0, 0.5],
    "sun": [-4.0, 2.0, -3.0],
    "rain": [-4.5, 0.5, -2.0],
}

SAMPLES = {
    "tfidf": ({}, TEXTS),
    "word_mover": ({"vectors": VECTORS}, TEXTS),
}
