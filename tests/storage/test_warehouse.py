from datetime import date, datetime

import networkx as nx
import pytest
import sqlalchemy as sa

import nearkin as nk

STAR = """
CREATE TABLE product (sku TEXT, category TEXT, department TEXT);
INSERT INTO product VALUES ('feta', 'Cheese', 'Dairy'), ('brie', 'Cheese', 'Dairy'), ('milk', 'Other', 'Dairy'),
    ('soap', 'Other', 'Home'), ('mop', NULL, 'Home'), ('feta', 'Cheese', 'Dairy')
"""
PATHS = [
    ["Dairy", "Cheese", "brie"],
    ["Dairy", "Cheese", "feta"],
    ["Dairy", "Other", "milk"],
    ["Home", "", "mop"],
    ["Home", "Other", "soap"],
]
SNOWFLAKE = """
CREATE TABLE department (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE category (id INTEGER, year INTEGER, name TEXT, department_id INTEGER REFERENCES Department,
    PRIMARY KEY (id, year));
CREATE TABLE item (sku TEXT, category_id INTEGER, year INTEGER,
    CONSTRAINT of_item FOREIGN KEY (category_id, year) REFERENCES category (id, year));
INSERT INTO department VALUES (1, 'Dairy'), (2, 'Home');
INSERT INTO category VALUES (1, 1, 'Cheese', 1), (1, 2, 'Cleaning', 2);
INSERT INTO item VALUES ('feta', 1, 1), ('soap', 1, 2), ('gift', NULL, NULL)
"""
SALES = """
CREATE TABLE sale (customer INTEGER, sku TEXT, quantity NUMERIC);
INSERT INTO sale VALUES (2, 'milk', 1), (2, 'soap', 4), (1, 'feta', 2), (1, 'feta', 0.5), (1, 'brie', 1),
    (NULL, 'mop', 1), (3, NULL, NULL), (2, 'brie', 1), (2, 'brie', -1)
"""


@pytest.fixture
def shop(db, sql):
    sql(f"{STAR}; {SALES}")
    db.hierarchy_from_tables("products", table="product", key="sku", levels=["department", "category"])
    return db


def test_a_star_becomes_a_tree_that_a_stack_can_name(shop):
    assert shop.load_hierarchy("products") == (["department", "category", "sku"], PATHS)
    stack = nk.Stack.from_dict({"fields": {"sku": {"metric": "hierarchy", "tree": "products"}}})
    index = stack.fit({"sku": ["feta", "brie", "milk", "soap"]}, db=shop)
    assert index.matrix()[0] == pytest.approx([1, 2 / 3, 1 / 3, 0])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("'feta', 'Greek', 'Deli'", "sku 'feta' give it two parents: 'Dairy > Cheese' and 'Deli > Greek'"),
        ("NULL, 'Greek', 'Deli'", "under 'Deli > Greek' has no sku"),
    ],
)
def test_a_star_that_is_no_tree_names_its_rows(shop, sql, row, message):
    sql(f"INSERT INTO product VALUES ({row})")
    with pytest.raises(nk.NearkinError, match=message):
        shop.hierarchy_from_tables("products", "product", "sku", ["department", "category"])
    assert len(shop.history("products", "hierarchy")) == 1


def test_a_snowflake_follows_foreign_keys(db, sql, engine):
    sql(SNOWFLAKE)
    db.hierarchy_from_tables("items", "item", "sku", ["department.name", "category.name"])
    assert db.load_hierarchy("items").paths == [
        ["", "", "gift"],
        ["Dairy", "Cheese", "feta"],
        ["Home", "Cleaning", "soap"],
    ]

    with pytest.raises(nk.NearkinError, match=r"Did you mean 'category\.name'"):
        db.hierarchy_from_tables("items", "item", "sku", ["category.nam"])
    if engine.name == "postgresql":
        sql("ALTER TABLE item DISABLE TRIGGER ALL")
    sql("INSERT INTO item VALUES ('lost', 9, 1)")
    with pytest.raises(nk.NearkinError, match=r"sku \['lost'\] are orphans.*category_id, year 9, 1.*'category'"):
        db.hierarchy_from_tables("items", "item", "sku", ["department.name"])


def test_two_routes_to_a_level_are_an_error(db, sql):
    sql(f"{SNOWFLAKE}; ALTER TABLE item ADD COLUMN buyer INTEGER REFERENCES department (id)")
    with pytest.raises(nk.NearkinError, match=r"'buyer' and 'category_id, year > department_id'\. Give a select"):
        db.hierarchy_from_tables("items", "item", "sku", ["department.name"])
    item, department = sa.table("item", sa.column("sku"), sa.column("buyer")), sa.table("department", sa.column("id"))
    joined = sa.select(item.c.sku, department.c.id).outerjoin(department, item.c.buyer == department.c.id)
    assert db.hierarchy_from_tables("items", joined, "sku", ["id"]) == 1


def test_a_parent_child_table_may_be_ragged(db, sql):
    sql("CREATE TABLE staff (id INTEGER, boss INTEGER); INSERT INTO staff VALUES (3, 2), (1, NULL), (2, 1), (4, 1)")
    db.hierarchy_from_parents("staff", "staff", key="id", parent="boss")
    assert db.load_hierarchy("staff").paths == [["1"], ["1", "2"], ["1", "2", "3"], ["1", "4"]]
    index = nk.Stack({"id": {"metric": "hierarchy", "tree": "staff"}}).fit({"id": [3, 2, 4]}, db=db)
    assert index.matrix()[0] == pytest.approx([1, 2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("(2, 3), (3, 4), (4, 5), (5, 3)", r"id \['3', '4', '5'\] form a cycle"),
        ("(2, 2)", r"id \['2'\] form a cycle"),
        ("(2, 9), (3, 8)", r"id \['2', '3'\] are orphans: the first has the parent '9'"),
        ("(2, 1), (3, 1), (3, 2)", "id '3' give it two parents: '1' and '2'"),
        (", ".join(f"({n + 1}, {n})" for n in range(1, 200)), "id '101' is deeper than the limit of 100"),
    ],
    ids=["cycle", "own parent", "orphans", "two parents", "deep"],
)
def test_a_parent_child_table_that_is_no_tree_names_its_rows(db, sql, rows, message):
    sql(f"CREATE TABLE staff (id INTEGER, boss INTEGER); INSERT INTO staff VALUES (1, NULL), {rows}")
    with pytest.raises(nk.NearkinError, match=message):
        db.hierarchy_from_parents("staff", "staff", "id", "boss")


def test_paths_are_stored_by_version(db):
    db.save_hierarchy("places", [("Oregon", "Portland"), ("Maine", "Portland", None), [7.0]], ["state", "city"])
    db.save_hierarchy("places", [["Earth"]])
    assert db.load_hierarchy("places@1") == (["state", "city"], [["7"], ["Maine", "Portland"], ["Oregon", "Portland"]])
    assert db.load_hierarchy("places") == (["level_1"], [["Earth"]])
    for paths, levels, message in [
        ([], [], "would be empty"),
        (["a > b"], [], "Path 0 is 'a > b'"),
        ([["a"], [None]], [], "Path 1 is empty"),
        ([["a", "b"]], ["one"], "2 levels"),
        ([["a", "b"]], "ab", "list of names"),
    ]:
        with pytest.raises(nk.NearkinError, match=message):
            db.save_hierarchy("places", paths, levels)


def test_stored_graphs_keep_costs_direction_and_lone_nodes(db, sql):
    sql("CREATE TABLE road (a TEXT, b TEXT, km NUMERIC); INSERT INTO road VALUES ('x', 'y', 1), ('y', 'z', 2)")
    one_way = nx.DiGraph([("x", "y", {"weight": 1}), ("y", "z", {"weight": 2})])
    one_way.add_node("w")
    db.graph_from_table("roads", "road", "a", "b", cost="km")
    db.graph_from_table("roads", "road", "a", "b", cost="km", directed=True)
    db.save_graph("roads", one_way)

    def scores(graph):
        stack = nk.Stack({"town": {"metric": "shortest_path", "graph": graph, "scale": 1}})
        return stack.fit({"town": ["x", "z"]}, db=db).matrix().tolist()

    assert scores("roads@1") == [[1, 0.25], [0.25, 1]]
    assert scores("roads@2") == scores("roads") == [[1, 0.25], [0, 1]]
    assert ["w"] in db.load_graph("roads")["edges"]
    with pytest.raises(nk.NearkinError, match=r"graph 'roads'.*not negative"):
        db.save_graph("roads", [["x", "y", -1]])
    sql("INSERT INTO road VALUES ('p', 'q', NULL)")
    with pytest.raises(nk.NearkinError, match=r"\('p', 'q'\)\] have no km"):
        db.graph_from_table("roads", "road", "a", "b", cost="km")


def test_read_keeps_values_and_orders_by_the_key(db, sql):
    sql(
        """CREATE TABLE t (id TEXT PRIMARY KEY, big BIGINT, tiny NUMERIC, day DATE, at TIMESTAMP, ok BOOLEAN, doc JSON);
        INSERT INTO t VALUES ('8', NULL, NULL, NULL, NULL, NULL, '{"b": 2}'),
            ('007', 9007199254740993, 0.000000000000125, '2024-02-29', '2024-02-29 12:30:00', TRUE, '{"a": 1}')"""
    )
    first, second = db.read("t").to_dicts()
    assert float(first.pop("tiny")) == 1.25e-13
    at = datetime(2024, 2, 29, 12, 30)
    assert first == {"id": "007", "big": 2**53 + 1, "day": date(2024, 2, 29), "at": at, "ok": True, "doc": {"a": 1}}
    assert second == dict.fromkeys(second) | {"id": "8", "doc": {"b": 2}}


def test_read_neither_rounds_nor_drops_what_is_in_lists(db, sql):
    sql(
        """CREATE TABLE t (id INTEGER PRIMARY KEY, series JSON, parts JSON);
        INSERT INTO t VALUES (1, '[1]', '[{"a": 1}]'), (2, '[2.5]', '[{"b": 2}]')"""
    )
    assert db.read("t").rows() == [(1, [1], [{"a": 1}]), (2, [2.5], [{"b": 2}])]


def test_read_takes_views_selects_and_other_schemas(db, sql, engine):
    sql(f"{STAR}; CREATE VIEW home AS SELECT sku FROM product WHERE department = 'Home'")
    assert sorted(db.read(f"{sa.inspect(engine).default_schema_name}.home")["sku"]) == ["mop", "soap"]
    product = sa.Table("product", sa.MetaData(), autoload_with=engine)
    query = sa.select(product.c.sku).distinct().order_by(product.c.sku.desc())
    assert db.read(query.limit(2))["sku"].to_list() == ["soap", "mop"]
    assert db.read(query.limit(0)).shape == (0, 1)
    assert db.read(product).shape == (6, 3)


def test_sqlite_cells_that_belie_their_type_are_kept(sqlite_url):
    with sa.create_engine(sqlite_url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t (who INT, ok BOOLEAN, day DATE, price NUMERIC(5, 2))")
        connection.exec_driver_sql("INSERT INTO t VALUES (1, 'no', '', 1.239), (1, 'yes', '2024-01-02', '1,500')")
    db = nk.connect(sqlite_url)
    assert db.read("t").rows() == [(1, "no", None, "1.239"), (1, "yes", date(2024, 1, 2), "1,500")]
    with pytest.raises(nk.NearkinError, match="'price' holds '1,500'"):
        db.roll_up("t", "who", "ok", amount="price")


def test_names_of_tables_and_columns_stay_text(db, engine):
    name, key, level = 'x"; DROP TABLE y; --', "it's 100%", "a.b :c"
    table = sa.Table(name, sa.MetaData(), sa.Column(key, sa.Text), sa.Column(level, sa.Text))
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert().values([("'); --", "top")]))
    db.hierarchy_from_tables("h", name, key, [level])
    assert db.load_hierarchy("h").paths == [["top", "'); --"]]
    assert db.read(name).to_dicts() == [{key: "'); --", level: "top"}]
    assert db.roll_up(name, by=level, item=key).rows() == [("top", ["'); --"])]
    for absent in ["SELECT 1", "\0", "nowhere.t"]:
        with pytest.raises(nk.NearkinError, match="Unknown table"):
            db.read(absent)
    with pytest.raises(nk.NearkinError, match="name or an SQLAlchemy select"):
        db.read(table.delete())


def test_facts_roll_up_into_sets_at_every_level(shop):
    assert shop.roll_up("sale", by="customer", item="sku", hierarchy="products").to_dict(as_series=False) == {
        "customer": [1, 2, 3],
        "sku": [["brie", "feta"], ["brie", "milk", "soap"], []],
        "department": [["Dairy"], ["Dairy", "Home"], []],
        "category": [["Dairy > Cheese"], ["Dairy > Cheese", "Dairy > Other", "Home > Other"], []],
    }


def test_facts_roll_up_into_bags(shop):
    counted = shop.roll_up("sale", "customer", "sku", bag=True)
    assert counted["sku"].to_list() == [{"brie": 1, "feta": 2}, {"brie": 2, "milk": 1, "soap": 1}, {}]
    summed = shop.roll_up("sale", "customer", "sku", amount="quantity", hierarchy="products@1", levels=["department"])
    assert summed.rows()[:2] == [
        (1, {"brie": 1, "feta": 2.5}, {"Dairy": 3.5}),
        (2, {"milk": 1, "soap": 4}, {"Dairy": 1, "Home": 4}),
    ]
    ground = {"metric": "hierarchy", "tree": "products"}
    stack = nk.Stack({"department": "jaccard", "sku": {"metric": "emd", "ground": ground, "scale": 1}})
    work = 0.2 * 2 / 3 + 0.8 * 1  # From cheese to milk, and from cheese to soap.
    assert stack.fit(summed, id="customer", db=shop).similarity(1, 2) == pytest.approx((1 / 2 + 1 / (1 + work)) / 2)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("1, 'tofu', 1", {"hierarchy": "products"}, r"sku \['tofu'\] are not in the hierarchy"),
        ("7, 'mop', -1", {"amount": "quantity"}, "sku 'mop' for customer 7 adds up to"),
        ("7, 'mop', NULL", {"amount": "quantity"}, "adds up to None"),
        ("7, 'mop', 1", {"amount": "quantty"}, "Did you mean 'quantity'"),
        ("7, 'mop', 1", {"hierarchy": "products", "levels": ["categry"]}, "Did you mean 'category'"),
        ("7, 'mop', 1", {"levels": ["category"]}, "belong to a hierarchy"),
    ],
)
def test_facts_that_cannot_be_rolled_up(shop, sql, row, options, message):
    sql(f"INSERT INTO sale VALUES ({row})")
    with pytest.raises(nk.NearkinError, match=message):
        shop.roll_up("sale", "customer", "sku", **options)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["FLOAT", "REAL", "NUMERIC(10, 2)"])
def test_an_item_that_was_refunded_in_full_is_left_out(db, sql, kind, sign):
    sql(f"CREATE TABLE paid (who INTEGER, sku TEXT, price {kind})")
    for price in (1.1, 2.2, -3.3):
        sql(f"INSERT INTO paid VALUES (1, 'tea', {sign * price})")
    for price in (1234567.89, -1234000, -567.89):
        sql(f"INSERT INTO paid VALUES (1, 'van', {sign * price})")
    sql("INSERT INTO paid VALUES (1, 'jam', 0.01)")
    assert db.roll_up("paid", "who", "sku", amount="price")["sku"].to_list() == [{"jam": 0.01}]


def test_sqlite_blanks_are_gaps_in_every_column_but_text(sqlite_url):
    engine = sa.create_engine(sqlite_url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t (id INT, price NUMERIC, day DATE, ok BOOLEAN, none REAL, word TEXT)")
        connection.exec_driver_sql(
            "INSERT INTO t VALUES (1, 2.5, '2024-01-02', 1, '', 'a'), (1, ' ', '', '', '', 'a'), (2, 1, '', 0, '', '')"
        )
    db, table = nk.connect(sqlite_url), sa.Table("t", sa.MetaData(), autoload_with=engine)
    rows = [
        (1, 2.5, date(2024, 1, 2), True, None, "a"),
        (1, None, None, None, None, "a"),
        (2, 1, None, False, None, ""),
    ]
    assert db.read("t").rows() == db.read(table).rows() == db.read(sa.select(table)).rows() == rows
    assert db.read(sa.text("SELECT price FROM t").columns())["price"].to_list() == [2.5, None, 1]
    assert db.roll_up("t", "id", "word", amount="price").rows()[0] == (1, {"a": 2.5})

    other = table.alias()
    query = sa.select(table.c.id, other.c.id, sa.func.max(table.c.price), table.c.day.label("when")).order_by("when")
    query = query.join_from(table, other, table.c.id == other.c.id)
    assert db.read(query).columns == ["id", "id_1", "max_1", "when"]
