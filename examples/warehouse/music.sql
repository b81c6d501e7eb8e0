CREATE TABLE genre (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE artist (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE album (id INTEGER PRIMARY KEY, title TEXT, artist_id INTEGER REFERENCES artist (id));
CREATE TABLE track (
    id INTEGER PRIMARY KEY,
    album_id INTEGER REFERENCES album (id),
    genre_id INTEGER REFERENCES genre (id),
    seconds INTEGER,
    updated_at TIMESTAMP
);
CREATE INDEX track_changes ON track (updated_at);
CREATE TABLE customer (id INTEGER PRIMARY KEY, country TEXT);
CREATE TABLE invoice (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer (id), day DATE);
CREATE TABLE invoice_line (
    invoice_id INTEGER REFERENCES invoice (id),
    track_id INTEGER REFERENCES track (id),
    quantity INTEGER
);
